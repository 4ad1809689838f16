AfdCustomDomain:
  errors:
    - {code: BadRequest, messageContains: [still associated with a route], retryClass: slow}

Route:
  errors:
    - code: BadRequest
      messageContains: [originGroup is created successfully, at least one enabled origin is created]
      retryClass: slow

Rule:
  errors:
    - code: BadRequest
      messageContains: [originGroup is created successfully, at least one enabled origin is created]
      retryClass: slow

SecurityPolicy:
  errors:
    - code: BadRequest
      messageContains: [is not associated with the AFDX profile, is in a invalid provisioning state]
      retryClass: slow
