Server:
  immutablePaths:
    - properties.administratorLogin
  # The password is required only for creation.
  keepsOmittedSecrets: true
  errors:
    - {code: PasswordNotComplex, retryClass: verySlow}

ServersVulnerabilityAssessment:
  errors:
    - {code: VulnerabilityAssessmentADSIsDisabled, retryClass: slow}
