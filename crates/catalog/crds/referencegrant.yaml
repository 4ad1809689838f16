apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: referencegrants.armature.dev
  labels:
    armature.dev/kind: ReferenceGrant
    armature.dev/storage-version: v1
spec:
  group: armature.dev
  scope: Namespaced
  names:
    kind: ReferenceGrant
    listKind: ReferenceGrantList
    plural: referencegrants
    singular: referencegrant
    categories: [armature]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Lets objects in other namespaces use objects in this one as references, owners or export destinations.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Every entry of `from` may use every entry of `to`.
              type: object
              required: [from, to]
              properties:
                from:
                  description: The objects that are trusted.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    required: [group, kind, namespace]
                    properties:
                      group:
                        description: Their API group, or "*" for any.
                        type: string
                        maxLength: 253
                        pattern: '^(\*|[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$'
                      kind:
                        description: Their kind, or "*" for any.
                        type: string
                        maxLength: 63
                        pattern: '^(\*|[A-Z][a-zA-Z0-9]*)$'
                      namespace:
                        description: Their namespace.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                to:
                  description: The objects in this namespace that they may use.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    required: [group, kind]
                    properties:
                      group:
                        description: The API group. It is "" for ConfigMap and Secret, which can be granted only as export destinations.
                        type: string
                        maxLength: 253
                        pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$'
                      kind:
                        type: string
                        maxLength: 63
                        pattern: '^[A-Z][a-zA-Z0-9]*$'
                      name:
                        description: One object. Without it, every object of the kind is granted.
                        type: string
                        minLength: 1
                        maxLength: 253
