apiVersion: v1
kind: Namespace
metadata:
  name: armature-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
