Workspace:
  calls:
    keys: {request: {post: listKeys}, apiVersion: "2021-07-01"}
  secrets:
    userStorageKey: {source: {call: keys}, path: userStorageKey}
    appInsightsInstrumentationKey: {source: {call: keys}, path: appInsightsInstrumentationKey}
    primaryNotebookAccessKey: {source: {call: keys}, path: notebookAccessKeys.primaryAccessKey}
    secondaryNotebookAccessKey: {source: {call: keys}, path: notebookAccessKeys.secondaryAccessKey}
    containerRegistryUserName: {source: {call: keys}, path: containerRegistryCredentials.username}
    containerRegistryPassword:
      source: {call: keys}
      element: {list: containerRegistryCredentials.passwords, field: name, values: [password]}
      path: value
    containerRegistryPassword2:
      source: {call: keys}
      element: {list: containerRegistryCredentials.passwords, field: name, values: [password2]}
      path: value
  errors:
    - {code: BadRequest, messageContains: [StorageAccountIsNotProvisioned], retryClass: slow}
