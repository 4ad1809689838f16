ApplicationGateway:
  # PATCH accepts only tags, so clients update it with a PUT of its GET response.
  keepsOmittedSecrets: true

AzureFirewall:
  errors:
    - {code: AzfwAddToFirewallPolicyFailed, messageContains: [failed to reference Firewall Policy], retryClass: slow}

DnsForwardingRuleset:
  errors:
    - {messageContains: [was not found], retryClass: slow}

DnsZonesAAAARecord:
  errors:
    - code: BadRequest
      messageContains: [The referenced resource, was not found]
      retryClass: slow

DnsZonesARecord:
  errors:
    - code: BadRequest
      messageContains: [The referenced resource, was not found]
      retryClass: slow

DnsZonesCNAMERecord:
  errors:
    - code: BadRequest
      messageContains: [The referenced resource, was not found]
      retryClass: slow

FirewallPolicy:
  embeddedLists:
    - {path: properties.ruleCollectionGroups, resend: false}

LoadBalancer:
  embeddedLists:
    - {path: properties.inboundNatRules, resend: true}

NetworkSecurityGroup:
  embeddedLists:
    - {path: properties.securityRules, resend: true}

NetworkWatchersFlowLog:
  errors:
    - {code: NetworkSecurityGroupNotFoundForFlowLog, retryClass: slow}
    - {code: StorageProvisioningStateNotSucceeded, retryClass: slow}

PrivateEndpoint:
  calls:
    nic: {request: {get: "networkInterfaces[0].id"}, apiVersion: "2022-01-01"}
  configMaps:
    primaryNicPrivateIpAddress:
      source: {call: nic}
      element: {list: properties.ipConfigurations, field: properties.primary, values: [true]}
      path: properties.privateIPAddress
      optional: true
  gates:
    afterRead:
      path: properties.manualPrivateLinkServiceConnections[*].properties.privateLinkServiceConnectionState.status
      states: {allow: [Approved]}
      remediation: ask the owner of the linked service to approve the connection

PublicIPAddress:
  errors:
    - {code: ReferencedResourceNotProvisioned, retryClass: slow}

RouteTable:
  embeddedLists:
    - {path: properties.routes, resend: true}

VirtualNetwork:
  embeddedLists:
    - {path: properties.subnets, resend: true}
    - {path: properties.virtualNetworkPeerings, resend: false}

VirtualNetworkGateway:
  # PATCH accepts only tags, so clients update it with a PUT of its GET response.
  keepsOmittedSecrets: true

VirtualNetworksSubnet:
  statusListLimits: {ipConfigurations: 2000}
  errors:
    - {code: NetcfgSubnetRangeOutsideVnet, retryClass: slow}

VirtualNetworksVirtualNetworkPeering:
  errors:
    - {code: ReferencedResourceNotProvisioned, retryClass: slow}
