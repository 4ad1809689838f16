Namespace:
  calls:
    keys: {request: {post: AuthorizationRules/RootManageSharedAccessKey/listKeys}, apiVersion: "2017-04-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}

NotificationHub:
  calls:
    keys: {request: {post: AuthorizationRules/DefaultFullSharedAccessSignature/listKeys}, apiVersion: "2017-04-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}
  embeddedLists:
    - {path: properties.authorizationRules, resend: false}
