HcpOpenShiftCluster:
  calls:
    # Each call issues a new credential.
    admin: {request: {post: requestAdminCredential}, apiVersion: "2026-06-30-preview", longRunning: true}
  secrets:
    adminCredentials: {source: {call: admin}, path: kubeconfig}
  gates:
    beforeWrite:
      path: properties.provisioningState
      states: {block: [Deleting]}

OpenShiftCluster:
  calls:
    admin: {request: {post: listAdminCredentials}, apiVersion: "2023-11-22"}
    login: {request: {post: listCredentials}, apiVersion: "2023-11-22"}
  secrets:
    # Not decoded, because consumers of the same export from ASO expect base64.
    adminCredentials: {source: {call: admin}, path: kubeconfig}
    username: {source: {call: login}, path: kubeadminUsername}
    password: {source: {call: login}, path: kubeadminPassword}
