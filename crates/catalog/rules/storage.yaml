StorageAccount:
  immutablePaths:
    - properties.isHnsEnabled
    - properties.isNfsV3Enabled
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2024-01-01"}
  secrets:
    key1:
      source: {call: keys}
      element: {list: keys, field: keyName, values: [key1]}
      path: value
    key2:
      source: {call: keys}
      element: {list: keys, field: keyName, values: [key2]}
      path: value
    blobEndpoint: {source: status, path: primaryEndpoints.blob}
    dfsEndpoint: {source: status, path: primaryEndpoints.dfs}
    fileEndpoint: {source: status, path: primaryEndpoints.file}
    queueEndpoint: {source: status, path: primaryEndpoints.queue}
    tableEndpoint: {source: status, path: primaryEndpoints.table}
    webEndpoint: {source: status, path: primaryEndpoints.web}
