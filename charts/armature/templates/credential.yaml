{{- $callsAzure := or .Values.armReconciler.enabled .Values.outputExporter.enabled }}
{{- if and $callsAzure .Values.createAzureOperatorSecret .Values.azureSubscriptionID }}
{{- $keys := dict
  "AZURE_SUBSCRIPTION_ID" .Values.azureSubscriptionID
  "AZURE_TENANT_ID" .Values.azureTenantID
  "AZURE_CLIENT_ID" .Values.azureClientID
  "AZURE_CLIENT_SECRET" .Values.azureClientSecret
  "AZURE_CLIENT_CERTIFICATE" .Values.azureClientCertificate
  "AZURE_CLIENT_CERTIFICATE_PASSWORD" .Values.azureClientCertificatePassword
  "AZURE_ADDITIONAL_TENANTS" (include "armature.joined" (list .Values.azureAdditionalTenants ","))
  "USE_WORKLOAD_IDENTITY_AUTH" .Values.useWorkloadIdentityAuth }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.azureOperatorSecretName | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "armature.labels" (list . "credential") | nindent 4 }}
data:
  {{- range $key, $value := $keys }}
  {{- with $value }}
  {{ $key }}: {{ toString . | b64enc }}
  {{- end }}
  {{- end }}
{{- end }}
