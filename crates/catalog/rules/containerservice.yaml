Fleet:
  calls:
    user: {request: {post: listCredentials}, apiVersion: "2025-03-01"}
  secrets:
    userCredentials: {source: {call: user}, path: "kubeconfigs[0].value", base64: true}

FleetsMember:
  errors:
    - {code: DependentResourceNotFound, retryClass: slow}

ManagedCluster:
  immutablePaths:
    - properties.dnsPrefix
    - properties.fqdnSubdomain
    - properties.nodeResourceGroup
    - properties.networkProfile.serviceCidr
    - properties.networkProfile.dnsServiceIP
  calls:
    admin: {request: {post: listClusterAdminCredential}, apiVersion: "2022-04-01"}
    user: {request: {post: listClusterUserCredential}, apiVersion: "2022-04-01"}
  secrets:
    adminCredentials: {source: {call: admin}, path: "kubeconfigs[0].value", base64: true}
    userCredentials: {source: {call: user}, path: "kubeconfigs[0].value", base64: true}
  # Clients update a cluster with a PUT of its GET response, which contains no secret.
  keepsOmittedSecrets: true
  embeddedLists:
    - {path: properties.agentPoolProfiles, resend: false}
  gates:
    beforeWrite:
      path: properties.provisioningState
      states: {allow: [Succeeded, Failed, Canceled]}
  errors:
    - {code: CustomKubeletIdentityMissingPermissionError, retryClass: slow}

ManagedClustersAgentPool:
  gates:
    beforeWrite:
      path: properties.provisioningState
      states: {allow: [Succeeded, Failed, Canceled]}
    ownerBeforeWrite:
      apiVersion: "2024-09-01"
      gate:
        path: properties.provisioningState
        states: {allow: [Succeeded, Failed, Canceled]}
  errors:
    - {code: NodePoolMcVersionIncompatible, retryClass: slow}
