CommunicationService:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2020-08-20"}
  secrets:
    primaryKey: {source: {call: keys}, path: primaryKey}
    secondaryKey: {source: {call: keys}, path: secondaryKey}
    primaryConnectionString: {source: {call: keys}, path: primaryConnectionString}
    secondaryConnectionString: {source: {call: keys}, path: secondaryConnectionString}

Domain:
  nameChecks:
    - {field: domainManagement, whenEquals: AzureManaged, requiredName: AzureManagedDomain}

SenderUsername:
  nameChecks:
    - {field: username}
