CapacityReservationGroup:
  embeddedLists:
    - {path: properties.capacityReservations, resend: false}

Disk:
  errors:
    - code: BadRequest
      messageContains: [DiskAccess, not found]
      retryClass: slow
    - code: Conflict
      messageContains: [DiskAccess, is in failed state]
      retryClass: slow

VirtualMachine:
  immutablePaths:
    - properties.osProfile.adminUsername
    - properties.osProfile.computerName
  # The password is required only for creation.
  keepsOmittedSecrets: true
  embeddedLists:
    - {path: resources, resend: false}
  errors:
    - {code: OperationNotAllowed, retryClass: slow}

VirtualMachineScaleSet:
  # The password is required only for creation.
  keepsOmittedSecrets: true
  embeddedLists:
    - {path: properties.virtualMachineProfile.extensionProfile.extensions, resend: true}
  errors:
    - {code: OperationNotAllowed, retryClass: slow}
