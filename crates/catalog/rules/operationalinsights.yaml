Workspace:
  calls:
    keys: {request: {post: sharedKeys}, apiVersion: "2020-08-01"}
  secrets:
    primarySharedKey: {source: {call: keys}, path: primarySharedKey}
    secondarySharedKey: {source: {call: keys}, path: secondarySharedKey}
