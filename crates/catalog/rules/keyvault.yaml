Vault:
  hook: vaultCreateModes
