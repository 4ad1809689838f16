CassandraCluster:
  errors:
    - {code: BadRequest, messageContains: [service principal], retryClass: slow}

CassandraDataCenter:
  gates:
    ownerBeforeWrite:
      apiVersion: "2025-10-15"
      gate:
        path: properties.provisioningState
        states: {allow: [Succeeded]}

DatabaseAccount:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2021-05-15"}
  secrets:
    primaryMasterKey: {source: {call: keys}, path: primaryMasterKey}
    secondaryMasterKey: {source: {call: keys}, path: secondaryMasterKey}
    primaryReadonlyMasterKey: {source: {call: keys}, path: primaryReadonlyMasterKey}
    secondaryReadonlyMasterKey: {source: {call: keys}, path: secondaryReadonlyMasterKey}
    documentEndpoint: {source: status, path: documentEndpoint}
  gates:
    beforeWrite:
      path: properties.provisioningState
      states: {block: [Deleting]}
  errors:
    - {code: ServiceUnavailable, messageContains: [currently experiencing high demand], retryClass: verySlow}

MongodbDatabase:
  errors:
    - {code: BadRequest, retryClass: slow}

SqlDatabase:
  errors:
    - {code: BadRequest, retryClass: slow}

SqlRoleAssignment:
  grantsAccess: true
  errors:
    - {code: BadRequest, messageContains: [was not found in the AAD tenant], retryClass: slow}
