Redis:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2021-06-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    hostName: {source: status, path: hostName}
    port: {source: status, path: port}
    sslPort: {source: status, path: sslPort}
  embeddedLists:
    - {path: properties.linkedServers, resend: false}

RedisEnterpriseDatabase:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2022-01-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
