SignalR:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2023-02-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}
