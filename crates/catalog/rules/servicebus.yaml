Namespace:
  calls:
    keys: {request: {post: AuthorizationRules/RootManageSharedAccessKey/listKeys}, apiVersion: "2021-11-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}
    endpoint: {source: status, path: serviceBusEndpoint}

NamespacesAuthorizationRule:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2021-11-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}

NamespacesTopicsSubscription:
  errors:
    - {code: MessagingGatewayBadRequest, retryClass: slow}

TopicAuthorizationRule:
  calls:
    keys: {request: {post: ListKeys}, apiVersion: "2021-11-01"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}
