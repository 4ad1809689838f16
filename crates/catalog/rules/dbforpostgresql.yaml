FlexibleServer:
  immutablePaths:
    - properties.administratorLogin
  secrets:
    fullyQualifiedDomainName: {source: status, path: fullyQualifiedDomainName}
  # The password is required only for creation.
  keepsOmittedSecrets: true
  gates:
    beforeWrite:
      path: properties.state
      states: {allow: [Ready, Succeeded, Failed, Canceled]}
      remediation: if the server is stopped, start it

FlexibleServersDatabase:
  gates:
    ownerBeforeWrite:
      apiVersion: "2024-08-01"
      gate:
        path: properties.state
        states: {allow: [Ready, Succeeded, Failed, Canceled]}
        remediation: if the server is stopped, start it

FlexibleServersFirewallRule:
  gates:
    ownerBeforeWrite:
      apiVersion: "2024-08-01"
      gate:
        path: properties.state
        states: {allow: [Ready, Succeeded, Failed, Canceled]}
        remediation: if the server is stopped, start it
