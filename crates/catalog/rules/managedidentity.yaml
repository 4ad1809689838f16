FederatedIdentityCredential:
  grantsAccess: true

UserAssignedIdentity:
  secrets:
    clientId: {source: status, path: clientId}
    principalId: {source: status, path: principalId}
    tenantId: {source: status, path: tenantId}
    subscriptionId: {source: subscriptionId}
