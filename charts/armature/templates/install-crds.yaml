{{- /*
A Job installs the CRDs because a Helm release holds at most 1 MiB, and because Helm would overwrite
or delete a CRD where this refuses. Argo CD runs these hooks as PreSync; kubectl runs them as they are.
*/}}
{{- if .Values.installCRDs }}
{{- $usesAzure := or .Values.referenceResolver.enabled .Values.armReconciler.enabled .Values.outputExporter.enabled }}
{{- $arguments := list "install-crds" }}
{{- with and $usesAzure (include "armature.joined" (list .Values.crdPattern ";")) }}
{{- $arguments = append $arguments (print "--pattern=" .) }}
{{- end }}
{{- with include "armature.joined" (list .Values.crdLabels ",") }}
{{- $arguments = append $arguments (print "--label=" .) }}
{{- end }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $hook }}
{{- $labels := include "armature.labels" (list . "install-crds") }}
{{- $pod := include "armature.podDefaults" . | fromYaml }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: armature-install-crds
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{- toYaml $first | nindent 4 }}
{{- $rule := dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "verbs" (list "list" "watch" "create" "patch") }}
{{- include "armature.grant" (dict "root" . "component" "install-crds" "account" "armature-install-crds" "rules" (list $rule) "annotations" $first) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: armature-install-crds
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 1
  # A Job cannot be edited, so without Helm it must be gone before the next `kubectl apply`.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) $pod.podLabels | toYaml | nindent 8 }}
      {{- with $pod.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: armature-install-crds
      {{- include "armature.placement" (list . $pod) | nindent 6 }}
      containers:
        - name: install-crds
          {{- include "armature.image" . | nindent 10 }}
          command: [armature]
          args: {{- toYaml $arguments | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml $pod.resources | nindent 12 }}
          securityContext: {{- toYaml $pod.securityContext | nindent 12 }}
{{- end }}
