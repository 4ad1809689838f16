Cluster:
  gates:
    beforeWrite:
      path: properties.provisioningState
      states: {allow: [Succeeded, Failed, Canceled]}

Database:
  gates:
    ownerBeforeWrite:
      apiVersion: "2024-04-13"
      gate:
        path: properties.provisioningState
        states: {allow: [Succeeded, Failed, Canceled]}
