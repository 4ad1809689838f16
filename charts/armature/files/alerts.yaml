# Prometheus rules. `namespace` is the one that Armature runs in.
groups:
  - name: armature
    rules:
      # The chart leaves out the rule of a component that is off. Without the chart, delete it.
      - alert: ArmatureComponentDown
        expr: absent(armature_shards_held{controller="reference-resolver"})
        for: 5m
        labels: {severity: critical, controller: reference-resolver}
        annotations:
          summary: No reference-resolver is running, or none is scraped. Look at its pods.
      - alert: ArmatureComponentDown
        expr: absent(armature_shards_held{controller="arm-reconciler"})
        for: 5m
        labels: {severity: critical, controller: arm-reconciler}
        annotations:
          summary: No arm-reconciler is running, or none is scraped. Look at its pods.
      - alert: ArmatureComponentDown
        expr: absent(armature_shards_held{controller="output-exporter"})
        for: 5m
        labels: {severity: critical, controller: output-exporter}
        annotations:
          summary: No output-exporter is running, or none is scraped. Look at its pods.
      - alert: ArmatureComponentDown
        expr: absent(armature_shards_held{controller="annotation-syncer"})
        for: 5m
        labels: {severity: critical, controller: annotation-syncer}
        annotations:
          summary: No annotation-syncer is running, or none is scraped. Look at its pods.
      - alert: ArmatureShardsUnheld
        expr: sum by (namespace, controller) (armature_shards_held) < 64
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some objects have no {{ $labels.controller }}. Look for Lease errors in its log.
      - alert: ArmatureWatchFailing
        expr: sum by (namespace, controller) (rate(armature_watch_failures_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.controller }} cannot watch a kind. Its log names it; check its roles.
      - alert: ArmaturePassesFailing
        expr: sum by (namespace, controller) (rate(armature_reconciles_total{outcome="error"}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Calls from the {{ $labels.controller }} to Kubernetes keep failing. Its log says why.
      - alert: ArmatureQueueSlow
        expr: >-
          histogram_quantile(0.9, sum by (namespace, controller, le)
            (rate(armature_queue_wait_seconds_bucket{priority="urgent"}[5m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes wait over 30 s for the {{ $labels.controller }}. Raise its replicas or maxConcurrentReconciles.
      - alert: ArmatureObjectsNotReady
        expr: max by (namespace, kind) (armature_objects{ready="false"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, some {{ $labels.kind }} has not been ready. `kubectl get` gives the reason.
      - alert: ArmatureSignInFailing
        expr: sum by (namespace) (rate(armature_arm_sign_ins_total{result="failure"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A credential gets no token. Its objects have the reason AuthenticationFailed.
      - alert: ArmatureAzureFailing
        expr: >-
          sum by (namespace) (
            rate(azure_failed_requests_total[10m]) or rate(azure_successful_requests_total{responseCode=~"5.."}[10m])
          ) / sum by (namespace) (rate(azure_requests_time_seconds_count[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of calls to Azure get a server error or no reply. Check the network and Azure's status.
      - alert: ArmatureThrottled
        expr: sum by (namespace, kind) (rate(armature_arm_throttled_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Azure's quota of {{ $labels.kind }} keeps running out. Raise azureSyncPeriod, or use more identities.
