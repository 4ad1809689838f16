ContainerApp:
  errors:
    - {code: ManagedEnvironmentNotProvisioned, retryClass: slow}

Job:
  errors:
    - {code: ManagedEnvironmentNotProvisioned, retryClass: slow}
