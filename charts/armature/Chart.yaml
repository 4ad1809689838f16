apiVersion: v2
name: armature
description: Manages Azure from Kubernetes, with Azure Service Operator's manifests
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [azure, operator, infrastructure]
annotations:
  artifacthub.io/license: Apache-2.0
