{{- range $component := include "armature.components" . | fromYamlArray }}
{{- if .podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "armature.labels" (list $ .name) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "armature.selector" .name | nindent 6 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- if kindIs "invalid" .podDisruptionBudget.minAvailable }}
  maxUnavailable: 1
  {{- else }}
  minAvailable: {{ .podDisruptionBudget.minAvailable }}
  {{- end }}
{{- end }}
{{- if .autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "armature.labels" (list $ .name) | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .fullName }}}
  minReplicas: {{ .autoscaling.minReplicas }}
  maxReplicas: {{ .autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ .autoscaling.targetCPUUtilizationPercentage }}
{{- end }}
{{- end }}
