RoleAssignment:
  immutablePaths:
    - properties.principalId
    - properties.roleDefinitionId
  grantsAccess: true
  hook: roleNames
