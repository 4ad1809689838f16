{{/*
The enabled components, each with its settings laid over the chart's.

Names do not depend on the release: a namespace holds one Armature, whose Leases have fixed names.
*/}}
{{- define "armature.components" -}}
{{- $components := list }}
{{- range $key := list "referenceResolver" "armReconciler" "outputExporter" "annotationSyncer" }}
{{- $own := get $.Values $key }}
{{- if $own.enabled }}
{{- $component := include "armature.podDefaults" $ | fromYaml }}
{{- range $setting, $value := $own }}
{{- if hasPrefix "extra" $setting }}
{{- $_ := set $component $setting (concat (get $component $setting) $value) }}
{{- else if kindIs "map" $value }}
{{- $_ := set $component $setting (mergeOverwrite (get $component $setting | default dict) $value) }}
{{- else if not (kindIs "invalid" $value) }}
{{- $_ := set $component $setting $value }}
{{- end }}
{{- end }}
{{- $name := kebabcase $key }}
{{- $callsAzure := has $key (list "armReconciler" "outputExporter") }}
{{- $account := and $callsAzure $.Values.serviceAccount.name | default (print "armature-" $name) }}
{{- $identity := dict "name" $name "fullName" (print "armature-" $name) "callsAzure" $callsAzure "account" $account }}
{{- $components = append $components (mergeOverwrite $component $identity) }}
{{- end }}
{{- end }}
{{- toYaml $components }}
{{- end }}

{{- define "armature.podDefaults" -}}
{{- $defaults := pick .Values "maxConcurrentReconciles" "resources" "autoscaling" "podDisruptionBudget"
  "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "podLabels"
  "podAnnotations" "deploymentAnnotations" "revisionHistoryLimit" "podSecurityContext" "securityContext"
  "extraEnv" "extraVolumes" "extraVolumeMounts" }}
{{- /* Helm drops a key that a values file leaves blank. */}}
{{- $blanks := dict "podLabels" dict "podAnnotations" dict "extraEnv" list "extraVolumes" list "extraVolumeMounts" list }}
{{- range $setting, $blank := $blanks }}
{{- $_ := set $defaults $setting (get $defaults $setting | default $blank) }}
{{- end }}
{{- set $defaults "replicas" .Values.replicaCount | toYaml }}
{{- end }}

{{/* Takes a component's name. */}}
{{- define "armature.selector" -}}
app.kubernetes.io/name: armature
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "armature.labels" -}}
{{- $root := index . 0 -}}
{{ include "armature.selector" (index . 1) }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
{{- end }}

{{- define "armature.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* The part of a pod's spec that says where and as whom it runs. Takes the root and the settings. */}}
{{- define "armature.placement" -}}
{{- $root := index . 0 }}
{{- $pod := index . 1 -}}
enableServiceLinks: false
securityContext: {{- toYaml $pod.podSecurityContext | nindent 2 }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $setting := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $pod $setting }}
{{ dict $setting . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* A value that is a list, or one string with a separator, as that string. Takes both. */}}
{{- define "armature.joined" -}}
{{- $value := index . 0 }}
{{- kindIs "string" $value | ternary $value (join (index . 1) $value) }}
{{- end }}
