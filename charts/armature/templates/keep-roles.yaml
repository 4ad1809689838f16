{{- /*
Deleting a namespace deletes its Roles along with everything else, and a controller that has lost its
rights cannot finish deleting, so the namespace would never go. This has the API server refuse the
namespace controller until Armature's finalizers have gone. A finalizer on the Roles would do that too,
but would need the right to patch them, and would outlive `helm uninstall`.

The namespace's conditions sum up the namespace controller's last round. Only a round that this policy
refused is known to have counted every kind: an earlier one may have stopped at the pods.
*/}}
{{- if and .Values.namespacedRBAC .Values.azureTargetNamespaces (include "armature.components" . | fromYamlArray) }}
{{- $name := printf "armature-%s-keep-roles" .Release.Namespace }}
{{- $labels := include "armature.labels" (list . "keep-roles") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        resources: [roles, rolebindings]
        operations: [DELETE]
    objectSelector:
      matchLabels:
        app.kubernetes.io/name: armature
  matchConditions:
    - name: this-release
      expression: oldObject.metadata.name.startsWith('armature:{{ .Release.Namespace }}:')
    # Helm, Argo CD and kubectl delete by name.
    - name: whole-collection
      expression: "!has(request.name) || request.name == ''"
  variables:
    - name: conditions
      expression: "has(namespaceObject.status.conditions) ? namespaceObject.status.conditions : []"
    - name: counted
      expression: >-
        variables.conditions.exists(c, c.type == 'NamespaceDeletionContentFailure' && c.message.contains('{{ $name }}'))
    - name: busy
      expression: >-
        variables.conditions.exists(c, c.type == 'NamespaceFinalizersRemaining' && c.message.contains(' armature.dev/'))
  validations:
    - expression: namespaceObject.status.phase != 'Terminating' || (variables.counted && !variables.busy)
      message: Armature keeps its rights here until its finalizers have gone
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
