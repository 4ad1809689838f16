{{/* A component's variables. An empty one is left out. Takes the root and the component. */}}
{{- define "armature.environment" -}}
{{- $values := (index . 0).Values }}
{{- $component := index . 1 }}
{{- $variables := dict
  "ARMATURE_HEALTH_ADDR" ":8081"
  "ARMATURE_METRICS_ADDR" (and $values.metrics.enable (print ":" $values.metrics.port))
  "ARMATURE_LOG" $values.logLevel
  "ARMATURE_JSON_LOGGING" $values.useJSONLogging
  "AZURE_TARGET_NAMESPACES" (join "," $values.azureTargetNamespaces)
  "MAX_CONCURRENT_RECONCILES" $component.maxConcurrentReconciles }}
{{- if $component.callsAzure }}
{{- $variables = merge $variables (dict
  "ARMATURE_CREDENTIAL_DIR" "/var/run/secrets/armature"
  "ARMATURE_GLOBAL_CREDENTIAL_NAMESPACES" $values.globalCredential.namespaceSelector
  "ARMATURE_ALLOWED_SCOPES" (join "," $values.globalCredential.allowedScopes)
  "ARMATURE_POD_IDENTITIES" $values.podIdentities
  "ALLOW_MULTI_ENV_MANAGEMENT" $values.allowMultiEnvManagement
  "AZURE_AUTHORITY_HOST" $values.azureAuthorityHost
  "AZURE_RESOURCE_MANAGER_ENDPOINT" $values.azureResourceManagerEndpoint
  "AZURE_RESOURCE_MANAGER_AUDIENCE" $values.azureResourceManagerAudience
  "AZURE_POD_IDENTITY_AUTHORITY_HOST" $values.azurePodIdentityAuthorityHost
  "AZURE_USER_AGENT_SUFFIX" $values.azureUserAgentSuffix
  "AZURE_SYNC_PERIOD" $values.azureSyncPeriod) }}
{{- end }}
{{- if eq $component.name "arm-reconciler" }}
{{- $_ := set $variables "DEFAULT_RECONCILE_POLICY" $values.defaultReconcilePolicy }}
{{- end }}
{{- if eq $component.name "annotation-syncer" }}
{{- $kinds := list }}
{{- range $values.bindings.targetKinds }}
{{- $kinds = append $kinds (list .kind .group | compact | join ".") }}
{{- end }}
{{- $variables = merge $variables (dict
  "ARMATURE_BINDING_TARGET_KINDS" (join "," $kinds)
  "ARMATURE_BINDING_DENIED_KEYS" (join "," $values.bindings.deniedKeys)
  "ARMATURE_CONFIG_SYNC_EVERYWHERE" $values.rollouts.configSyncEverywhere
  "ARMATURE_AUTO_RELOAD_ALL" $values.rollouts.autoReloadAll
  "ARMATURE_ROLLOUT_DEBOUNCE" $values.rollouts.debounce
  "ARMATURE_MAX_CONCURRENT_ROLLOUTS" $values.rollouts.maxConcurrent
  "ARMATURE_ROLLOUT_TIMEOUT" $values.rollouts.timeout
  "ARMATURE_ROLLOUT_WINDOW" $values.rollouts.window
  "ARMATURE_CONFIG_HISTORY" (toString $values.rollouts.history)) }}
{{- end }}
{{- /* A name may appear only once, so a later one replaces an earlier one. */}}
{{- $extras := list }}
{{- $named := list }}
{{- range reverse $component.extraEnv }}
{{- if not (has .name $named) }}
{{- $extras = prepend $extras . }}
{{- end }}
{{- $named = append $named .name }}
{{- $_ := unset $variables .name }}
{{- end }}
{{- $entries := list }}
{{- range $name, $value := $variables }}
{{- with $value }}
{{- $entries = append $entries (dict "name" $name "value" (toString .)) }}
{{- end }}
{{- end }}
{{- concat $entries $extras | toYaml }}
{{- end }}
