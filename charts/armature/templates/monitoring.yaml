{{- $labels := include "armature.labels" (list . "metrics") | fromYaml }}
{{- with .Values.metrics }}
{{- if and .enable .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: armature
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (dict) $labels .prometheusRule.labels | toYaml | nindent 4 }}
{{- $running := list "" }}
{{- range include "armature.components" $ | fromYamlArray }}
{{- $running = append $running .name }}
{{- end }}
spec:
  groups:
    {{- range ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
    - name: {{ .name }}
      rules:
        {{- range .rules }}
        {{- if has (get .labels "controller") $running }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
    {{- end }}
{{- end }}
{{- if and .enable .grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: armature-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (dict) $labels .grafanaDashboard.labels | toYaml | nindent 4 }}
data:
  armature.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
