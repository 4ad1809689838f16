BackupVaultsBackupInstance:
  hook: backupSync
  gates:
    afterRead:
      path: properties.protectionStatus.status
      states:
        allow:
          - ProtectionConfigured
          - ConfiguringProtectionFailed
          - Invalid
          - NotProtected
          - SoftDeleted
          - ProtectionStopped
          - BackupSchedulesSuspended
          - RetentionSchedulesSuspended
      remediation: if the state persists, see status.properties.protectionStatus.errorDetails
