apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: azureresources.armature.dev
  labels:
    armature.dev/kind: AzureResource
    armature.dev/storage-version: v1
spec:
  group: armature.dev
  scope: Namespaced
  names:
    kind: AzureResource
    listKind: AzureResourceList
    plural: azureresources
    singular: azureresource
    categories: [azure, armature]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Type, type: string, jsonPath: .spec.type}
        - {jsonPath: '.status.conditions[?(@.type==''Ready'')].status', name: Ready, type: string}
        - {jsonPath: '.status.conditions[?(@.type==''Ready'')].severity', name: Severity, type: string}
        - {jsonPath: '.status.conditions[?(@.type==''Ready'')].reason', name: Reason, type: string}
        - {jsonPath: '.status.conditions[?(@.type==''Ready'')].message', name: Message, type: string}
        - {jsonPath: .status.armature.applied.apiVersion, name: ARM-Version, priority: 1, type: string}
        - {jsonPath: .status.armature.applied.claim.id, name: ARM-ID, priority: 1, type: string}
      schema:
        openAPIV3Schema:
          description: A resource of any ARM type.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [type, apiVersion]
              properties:
                type:
                  description: The ARM type, such as Microsoft.Dashboard/grafana.
                  type: string
                  maxLength: 256
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the type cannot change; make a new object
                apiVersion:
                  description: ARM's api-version, in quotes.
                  type: string
                  maxLength: 40
                azureName:
                  description: The name in Azure. The default is metadata.name.
                  type: string
                scope:
                  description: Where a resource without an owner lives.
                  type: string
                  enum: [Subscription, Tenant]
                body:
                  description: The body of the PUT, as ARM has it. Any value can be a $reference, $fromConfig, $secret, $secretMap or $identities.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                owner:
                  description: What the resource applies to.
                  properties:
                    armId:
                      description: The ARM id of a resource, in place of an object.
                      type: string
                    group: {type: string}
                    kind: {type: string}
                    name:
                      description: The name of an object.
                      type: string
                    namespace:
                      description: The object's namespace. Another one needs a ReferenceGrant there.
                      type: string
                    policy:
                      description: Whether to follow changes (Always, the default), and whether the object has to exist (Required, the default).
                      properties:
                        resolution:
                          enum: [Required, Optional]
                          type: string
                        resolve:
                          enum: [Always, IfNotPresent]
                          type: string
                      type: object
                    selector:
                      description: Finds the object by its labels, in place of name.
                      properties:
                        matchControllerRef: {type: boolean}
                        matchExpressions:
                          items:
                            properties:
                              key: {type: string}
                              operator:
                                enum: [In, NotIn, Exists, DoesNotExist]
                                type: string
                              values:
                                items: {type: string}
                                type: array
                            required: [key, operator]
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties: {type: string}
                          type: object
                      type: object
                  type: object
                managementPolicies:
                  description: What may be done in Azure. Every list needs Observe, except the empty one, which pauses.
                  items:
                    enum: [Observe, Create, Update, Delete, LateInitialize, '*']
                    type: string
                  type: array
                operatorSpec:
                  description: Settings for Armature, which Azure never sees.
                  properties:
                    configMapExpressions:
                      description: 'CEL expressions to export to a ConfigMap: a string with a key, or a map without one.'
                      items:
                        properties:
                          annotations:
                            additionalProperties: {type: string}
                            type: object
                          key: {type: string}
                          labels:
                            additionalProperties: {type: string}
                            type: object
                          name: {type: string}
                          namespace: {type: string}
                          value: {type: string}
                        required: [name, value]
                        type: object
                      type: array
                    ifExists:
                      description: What to do if the resource is in Azure already. The default is Adopt.
                      enum: [Adopt, Observe, Fail]
                      type: string
                    ignoreChanges:
                      description: Paths below spec, such as tags.costCentre, at which Azure's value is left alone.
                      items: {type: string}
                      type: array
                    secretExpressions:
                      description: 'CEL expressions to export to a Secret: a string with a key, or a map without one.'
                      items:
                        properties:
                          annotations:
                            additionalProperties: {type: string}
                            type: object
                          key: {type: string}
                          labels:
                            additionalProperties: {type: string}
                            type: object
                          name: {type: string}
                          namespace: {type: string}
                          value: {type: string}
                        required: [name, value]
                        type: object
                      type: array
                    actions:
                      type: object
                      additionalProperties: {type: string}
                      description: 'List actions, such as keys: listKeys. A Secret''s expression reads secret.keys.'
                    statusFields:
                      type: array
                      items: {type: string}
                      description: Paths below status, such as body.properties.endpoint. Status holds no others.
                    keepUndeclaredBy:
                      type: string
                      enum: [Patch, Put]
                      description: How an update keeps undeclared fields. The default is Put if the type is known.
                  type: object
            status:
              default:
                conditions:
                  - message: Waiting for arm-reconciler, and first for reference-resolver if the spec names other objects
                    reason: Reconciling
                    severity: Info
                    status: 'False'
                    type: Ready
                observedGeneration: -1
              properties:
                id: {type: string}
                conditions:
                  items:
                    properties:
                      lastTransitionTime: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      reason: {type: string}
                      severity: {type: string}
                      status: {type: string}
                      type: {type: string}
                    type: object
                  type: array
                  x-kubernetes-list-type: atomic
                observedGeneration: {type: integer}
                armature:
                  description: What each controller publishes.
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-preserve-unknown-fields: true
                body:
                  description: What Azure holds, without secrets.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
              type: object
