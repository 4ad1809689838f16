Topic:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2021-12-01"}
  secrets:
    key1: {source: {call: keys}, path: key1}
    key2: {source: {call: keys}, path: key2}
