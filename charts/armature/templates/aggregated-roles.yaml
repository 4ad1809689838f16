{{- $groups := append (.Files.Lines "files/api-groups.txt" | compact) "armature.dev" }}
{{- $view := dict "apiGroups" (append $groups "azure.armature.dev") "resources" (list "*") "verbs" (list "get" "list" "watch") }}
{{- /* "*" would take in /status, which holds the record of who created a resource. */}}
{{- $plurals := concat (.Files.Lines "files/plurals.txt" | compact) (list "annotationbindings" "azureresources" "referencegrants") }}
{{- $edit := dict "apiGroups" $groups "resources" $plurals "verbs" (concat $view.verbs (list "create" "update" "patch" "delete" "deletecollection")) }}
{{- range $role, $rule := dict "view" $view "edit" $edit }}
{{- if get $.Values.aggregateRoles $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: armature:{{ $.Release.Namespace }}:{{ $role }}
  labels:
    {{- include "armature.labels" (list $ "user-roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {{ toJson $rule }}
{{- end }}
{{- end }}
