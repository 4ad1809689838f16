# `make alerts-test` runs these. In each, the alert is quiet at first, and then fires for one series alone.
rule_files: [alerts.yaml]
tests:
  # One component's pod goes.
  - interval: 1m
    input_series:
      - {series: 'armature_shards_held{controller="reference-resolver"}', values: 64+0x20}
      - {series: 'armature_shards_held{controller="output-exporter"}', values: 64+0x20}
      - {series: 'armature_shards_held{controller="annotation-syncer"}', values: 64+0x20}
      - {series: 'armature_shards_held{controller="arm-reconciler"}', values: 64+0x5 stale}
    alert_rule_test:
      - {alertname: ArmatureComponentDown, eval_time: 9m}
      - alertname: ArmatureComponentDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, controller: arm-reconciler}
            exp_annotations:
              summary: No arm-reconciler is running, or none is scraped. Look at its pods.

  # A short handover is no fault.
  - interval: 1m
    input_series:
      - {series: 'armature_shards_held{controller="arm-reconciler", pod="a"}', values: 32+0x20}
      - {series: 'armature_shards_held{controller="arm-reconciler", pod="b"}', values: 0 0 32+0x7 0+0x10}
      - {series: 'armature_shards_held{controller="output-exporter"}', values: 64+0x20}
    alert_rule_test:
      - {alertname: ArmatureShardsUnheld, eval_time: 8m}
      - alertname: ArmatureShardsUnheld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, controller: arm-reconciler}
            exp_annotations:
              summary: Some objects have no arm-reconciler. Look for Lease errors in its log.

  # A burst of failures passes; steady ones do not.
  - interval: 1m
    input_series:
      - {series: 'armature_watch_failures_total{controller="arm-reconciler"}', values: 0+12x20}
      - {series: 'armature_watch_failures_total{controller="output-exporter"}', values: 0 9+0x19}
    alert_rule_test:
      - {alertname: ArmatureWatchFailing, eval_time: 9m}
      - alertname: ArmatureWatchFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, controller: arm-reconciler}
            exp_annotations:
              summary: The arm-reconciler cannot watch a kind. Its log names it; check its roles.

  # Conflicts are no errors.
  - interval: 1m
    input_series:
      - {series: 'armature_reconciles_total{controller="arm-reconciler", outcome="error"}', values: 0+1x30}
      - {series: 'armature_reconciles_total{controller="output-exporter", outcome="conflict"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: ArmaturePassesFailing, eval_time: 19m}
      - alertname: ArmaturePassesFailing
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, controller: arm-reconciler}
            exp_annotations:
              summary: Calls from the arm-reconciler to Kubernetes keep failing. Its log says why.

  # Resyncs may wait.
  - interval: 1m
    input_series:
      - {series: 'armature_queue_wait_seconds_bucket{controller="arm-reconciler", priority="urgent", le="21.87"}', values: 0+5x20}
      - {series: 'armature_queue_wait_seconds_bucket{controller="arm-reconciler", priority="urgent", le="65.61"}', values: 0+10x20}
      - {series: 'armature_queue_wait_seconds_bucket{controller="arm-reconciler", priority="urgent", le="+Inf"}', values: 0+10x20}
      - {series: 'armature_queue_wait_seconds_bucket{controller="output-exporter", priority="routine", le="21.87"}', values: 0+5x20}
      - {series: 'armature_queue_wait_seconds_bucket{controller="output-exporter", priority="routine", le="65.61"}', values: 0+10x20}
      - {series: 'armature_queue_wait_seconds_bucket{controller="output-exporter", priority="routine", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {alertname: ArmatureQueueSlow, eval_time: 14m}
      - alertname: ArmatureQueueSlow
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, controller: arm-reconciler}
            exp_annotations:
              summary: Changes wait over 30 s for the arm-reconciler. Raise its replicas or maxConcurrentReconciles.

  # Several components count the same object, and a slow create is no fault.
  - interval: 1m
    input_series:
      - {series: 'armature_objects{controller="arm-reconciler", kind="Vault", ready="false"}', values: 1+0x70}
      - {series: 'armature_objects{controller="output-exporter", kind="Vault", ready="false"}', values: 1+0x70}
      - {series: 'armature_objects{controller="arm-reconciler", kind="Redis", ready="false"}', values: 1+0x40 0+0x29}
      - {series: 'armature_objects{controller="arm-reconciler", kind="Redis", ready="true"}', values: 5+0x70}
    alert_rule_test:
      - {alertname: ArmatureObjectsNotReady, eval_time: 59m}
      - alertname: ArmatureObjectsNotReady
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Vault}
            exp_annotations:
              summary: For an hour, some Vault has not been ready. `kubectl get` gives the reason.

  # Retries may be a quarter of an hour apart.
  - interval: 1m
    input_series:
      - {series: 'armature_arm_sign_ins_total{namespace="a", result="failure"}', values: 0 1+0x14 2+0x14 3+0x14}
      - {series: 'armature_arm_sign_ins_total{namespace="b", result="failure"}', values: 0 1+0x44}
      - {series: 'armature_arm_sign_ins_total{namespace="b", result="success"}', values: 0+1x45}
    alert_rule_test:
      - {alertname: ArmatureSignInFailing, eval_time: 29m}
      - alertname: ArmatureSignInFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: A credential gets no token. Its objects have the reason AuthenticationFailed.

  # Server errors and lost replies add up, and a 404 is neither.
  - interval: 1m
    input_series:
      - {series: 'azure_requests_time_seconds_count{namespace="a"}', values: 0+100x20}
      - {series: 'azure_failed_requests_total{namespace="a"}', values: 0+6x20}
      - {series: 'azure_successful_requests_total{namespace="a", responseCode="503"}', values: 0+6x20}
      - {series: 'azure_requests_time_seconds_count{namespace="b"}', values: 0+100x20}
      - {series: 'azure_successful_requests_total{namespace="b", responseCode="404"}', values: 0+50x20}
      - {series: 'azure_successful_requests_total{namespace="b", responseCode="500"}', values: 0+6x20}
    alert_rule_test:
      - {alertname: ArmatureAzureFailing, eval_time: 14m}
      - alertname: ArmatureAzureFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations:
              summary: Over a tenth of calls to Azure get a server error or no reply. Check the network and Azure's status.

  # A large apply is throttled for a while.
  - interval: 1m
    input_series:
      - {series: 'armature_arm_throttled_total{kind="reads"}', values: 0+5x40}
      - {series: 'armature_arm_throttled_total{kind="writes"}', values: 0+50x10 500+0x29}
    alert_rule_test:
      - {alertname: ArmatureThrottled, eval_time: 29m}
      - alertname: ArmatureThrottled
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, kind: reads}
            exp_annotations:
              summary: Azure's quota of reads keeps running out. Raise azureSyncPeriod, or use more identities.
