apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: annotationbindings.armature.dev
  labels:
    armature.dev/kind: AnnotationBinding
    armature.dev/storage-version: v1
spec:
  group: armature.dev
  scope: Namespaced
  names:
    kind: AnnotationBinding
    listKind: AnnotationBindingList
    plural: annotationbindings
    singular: annotationbinding
    categories: [armature]
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].status"}
        - {name: Severity, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].severity"}
        - {name: Reason, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].reason"}
        - {name: Message, type: string, jsonPath: ".status.conditions[?(@.type=='Ready')].message"}
        - {name: Kind, type: string, jsonPath: .spec.target.kind, priority: 1}
        - {name: Target, type: string, jsonPath: .spec.target.name, priority: 1}
      schema:
        openAPIV3Schema:
          description: Sets annotations and labels on an object that something else creates and owns.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [target]
              properties:
                target:
                  description: An object in this namespace, of a kind that the operator allows.
                  type: object
                  required: [apiVersion, kind, name]
                  properties:
                    apiVersion: &name {type: string, minLength: 1, maxLength: 253}
                    kind: *name
                    name: *name
                managementPolicies:
                  description: >-
                    The default, and "*", is [Observe, Update]. [Observe] only reports differences, and
                    [] pauses. A binding never creates or deletes its target.
                  type: array
                  maxItems: 3
                  items: {type: string, enum: [Observe, Update, "*"]}
                onConflict:
                  description: What to do about a key that someone else holds with another value. The default is Report.
                  type: string
                  enum: [Report, Take]
                annotations: &fields
                  description: Each key, with exactly one of value, fromConfig and fromResource.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    type: object
                    minProperties: 1
                    maxProperties: 1
                    properties:
                      value: {type: string, maxLength: 65536}
                      fromConfig:
                        description: A key of a ConfigMap in this namespace.
                        type: object
                        required: [name, key]
                        properties: {name: *name, key: *name}
                      fromResource:
                        description: A field of an Azure object in this namespace, read while that object is ready.
                        type: object
                        required: [group, kind, name, fieldPath]
                        properties:
                          group: *name
                          kind: *name
                          name: *name
                          fieldPath:
                            description: A string, number or boolean in status or spec, such as status.clientId.
                            type: string
                            maxLength: 1024
                labels: *fields
            status:
              type: object
              default:
                observedGeneration: -1
                conditions:
                  - type: Ready
                    status: "False"
                    severity: Info
                    reason: Reconciling
                    message: Waiting for annotation-syncer
              properties:
                observedGeneration: {type: integer}
                conditions:
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      severity: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string}
                      observedGeneration: {type: integer}
                armature:
                  description: What the controller publishes.
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-preserve-unknown-fields: true
