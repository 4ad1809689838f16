FlexibleServer:
  immutablePaths:
    - properties.administratorLogin
  secrets:
    fullyQualifiedDomainName: {source: status, path: fullyQualifiedDomainName}
  # The password is required only for creation.
  keepsOmittedSecrets: true
