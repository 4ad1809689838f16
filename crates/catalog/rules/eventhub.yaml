Namespace:
  calls:
    keys: {request: {post: authorizationRules/RootManageSharedAccessKey/listKeys}, apiVersion: "2024-01-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}

NamespacesAuthorizationRule:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2024-01-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}

NamespacesEventhubsAuthorizationRule:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2024-01-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}
