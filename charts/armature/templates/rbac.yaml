{{- $made := list }}
{{- range include "armature.components" . | fromYamlArray }}
{{- if and (or $.Values.serviceAccount.create (not .callsAzure)) (not (has .account $made)) }}
{{- $made = append $made .account }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .account | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "armature.labels" (list $ .name) | nindent 4 }}
  {{- with and .callsAzure $.Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- $rules := include "armature.rules" (list $ .) | fromYaml }}
{{- $grant := dict "root" $ "component" .name "account" .account }}
{{- $namespaces := $.Values.namespacedRBAC | ternary ($.Values.azureTargetNamespaces | default list | uniq) list }}
{{- $everywhere := empty $namespaces | ternary (concat $rules.cluster $rules.watched) $rules.cluster }}
{{- include "armature.grant" (merge (dict "rules" $everywhere) $grant) }}
{{- include "armature.grant" (merge (dict "rules" $rules.home "namespace" $.Release.Namespace "suffix" ":home") $grant) }}
{{- range $namespaces }}
{{- include "armature.grant" (merge (dict "rules" $rules.watched "namespace" .) $grant) }}
{{- end }}
{{- end }}
