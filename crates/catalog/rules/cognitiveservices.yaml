Account:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2025-06-01"}
  secrets:
    key1: {source: {call: keys}, path: key1}
    key2: {source: {call: keys}, path: key2}
