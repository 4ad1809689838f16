Server:
  secrets:
    fullyQualifiedDomainName: {from: status, path: fullyQualifiedDomainName}
  # The password is required only for creation.
  keepsOmittedSecrets: true
