{{- if and .Values.metrics.enable .Values.metrics.serviceMonitor.enabled }}
{{- range include "armature.components" . | fromYamlArray }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "armature.labels" (list $ .name) | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "armature.selector" .name | nindent 4 }}
  ports:
    - {name: metrics, port: {{ $.Values.metrics.port }}, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: armature
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "armature.labels" (list . "metrics") | fromYaml) .Values.metrics.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: armature
  endpoints:
    - port: metrics
      interval: {{ .Values.metrics.serviceMonitor.interval }}
{{- end }}
