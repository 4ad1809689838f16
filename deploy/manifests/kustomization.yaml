# The chart with its default values, for kubectl or Kustomize. `make manifests` writes armature.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - armature.yaml
images:
  - name: localhost/armature
    newName: localhost/armature # Your registry's copy.
