{{- range $component := include "armature.components" . | fromYamlArray }}
{{- $labels := include "armature.labels" (list $ .name) }}
{{- $scrape := dict }}
{{- if and $.Values.metrics.enable $.Values.metrics.scrapeAnnotations }}
{{- $scrape = dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString $.Values.metrics.port) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with .deploymentAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if not .autoscaling.enabled }}
  replicas: {{ .replicas }}
  {{- end }}
  revisionHistoryLimit: {{ .revisionHistoryLimit }}
  selector:
    matchLabels: {{- include "armature.selector" .name | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) .podLabels | toYaml | nindent 8 }}
      {{- with merge .podAnnotations $scrape }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .account | quote }}
      {{- include "armature.placement" (list $ .) | nindent 6 }}
      topologySpreadConstraints:
        {{- with .topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "armature.selector" $component.name | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ .name }}
          {{- include "armature.image" $ | nindent 10 }}
          command: [{{ .name }}]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- include "armature.environment" (list $ .) | trim | nindent 12 }}
          ports:
            - {name: health, containerPort: 8081}
            {{- if $.Values.metrics.enable }}
            - {name: metrics, containerPort: {{ $.Values.metrics.port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .resources | nindent 12 }}
          securityContext: {{- toYaml .securityContext | nindent 12 }}
          {{- if or .callsAzure .extraVolumeMounts }}
          volumeMounts:
            {{- if .callsAzure }}
            - {name: credential, mountPath: /var/run/secrets/armature, readOnly: true}
            - {name: azure-identity, mountPath: /var/run/secrets/tokens, readOnly: true}
            {{- end }}
            {{- with .extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or .callsAzure .extraVolumes }}
      volumes:
        {{- if .callsAzure }}
        # Files follow a rotated Secret, where variables would need a restart.
        - name: credential
          secret:
            secretName: {{ $.Values.azureOperatorSecretName | quote }}
            optional: true
        # Always there, since any namespace's credential may use workload identity.
        - name: azure-identity
          projected:
            sources:
              - serviceAccountToken:
                  path: azure-identity
                  audience: {{ $.Values.workloadIdentityAudience | quote }}
                  expirationSeconds: 3600
        {{- end }}
        {{- with .extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
