# For `promtool test rules`: each alert is quiet on a healthy cluster, and fires once on its own fault.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="standby"}', values: 0x90}
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="silent"}', values: 0x90}
      - {series: 'gpumuster_ledger_withheld{instance="b",reason="standby"}', values: 1x90}
      - {series: 'gpumuster_ledger_withheld{instance="b",reason="silent"}', values: 0x90}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="no-token"}', values: 0x90}
      - {series: 'gpumuster_pod_series_withheld{instance="b",reason="review-failed"}', values: 0x77 1 1 1}
      - {series: 'gpumuster_watch_age_seconds{resource="pods"}', values: 19x90}
      - {series: 'gpumuster_gpu_info{gpu="a"}', values: 1x90}
      - {series: 'gpumuster_node_stranded_gpus{node="n"}', values: 0.5x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 75m, exp_samples: []}
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 80m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="standby"}', values: 0x90}
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="silent"}', values: 1x90}
      - {series: 'gpumuster_watch_age_seconds{resource="pods"}', values: 60+60x90}
      - {series: 'gpumuster_pod_series_withheld{instance="b",reason="denied"}', values: 1x90}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="no-token"}', values: 0x90}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="denied"}', values: 1x77 0x12}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="review-failed"}', values: 0x77 1x12}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="GpumusterAccountsMissing"}', value: 1}
          - {labels: '{alertname="GpumusterPodSeriesWithheld"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="standby"}', values: 0x90}
      - {series: 'gpumuster_ledger_withheld{instance="b",reason="standby"}', values: 0x90}
      - {series: 'gpumuster_ledger_findings{code="card-overcommitted"}', values: 1x90}
      - {series: 'gpumuster_ledger_findings{code="assignment-malformed"}', values: 1x90}
      - {series: 'gpumuster_gpu_info{gpu="a"}', values: 1x90}
      - {series: 'gpumuster_node_stranded_gpus{node="n"}', values: 0.5x90}
      - {series: 'gpumuster_pending_pods{namespace="a"}', values: 2x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="GpumusterAccountsDoubled"}', value: 1}
          - {labels: '{alertname="GpuOvercommitted"}', value: 1}
          - {labels: '{alertname="GpuAccountsAmiss"}', value: 1}
          - {labels: '{alertname="GpuPodsPending"}', value: 1}
          - {labels: '{alertname="GpusStrandedWhilePodsWait"}', value: 1}
  - name: two replicas, of which b takes the lead after a minute with no leader
    interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="standby"}', values: 0x69 1x20}
      - {series: 'gpumuster_ledger_withheld{instance="b",reason="standby"}', values: 1x70 0x19}
      - {series: 'gpumuster_watch_age_seconds{instance="a",resource="leases"}', values: 180x90}
      - {series: 'gpumuster_watch_age_seconds{instance="b",resource="leases"}', values: 180x90}
      - {series: 'gpumuster_watch_age_seconds{instance="b",resource="configmaps"}', values: 150x90}
      - {series: 'gpumuster_watch_age_seconds{instance="b",resource="pods"}', values: 10x90}
      - {series: 'gpumuster_queue_failing{instance="a",queue="health"}', values: 2x90}
      - {series: 'gpumuster_queue_failing{instance="a",queue="labels"}', values: 3x90}
      - {series: 'gpumuster_node_health{instance="a",node="blind",verdict="unknown"}', values: 1x69 stale}
      - {series: 'gpumuster_node_health{instance="b",node="blind",verdict="unknown"}', values: _x71 1x19}
      - {series: 'gpumuster_pending_pods{instance="a",namespace="ml",scheme="whole"}', values: 2x69 stale}
      - {series: 'gpumuster_pending_pods{instance="b",namespace="ml",scheme="whole"}', values: _x71 2x19}
    alert_rule_test:
      - alertname: GpumusterWatchStale
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: gpumuster has not heard about some of the cluster's objects for 3m 0s.
              description: The server's log names the failure. It concerns configmaps, leases.
              runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusterwatchstale
      - alertname: GpuHealthUnknown
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: warning, node: blind}
            exp_annotations:
              summary: The health of a GPU on blind cannot be seen.
              description: Run `gpumuster health --node blind` for the reason.
              runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuhealthunknown
      - alertname: GpuPodsPending
        eval_time: 71m
        exp_alerts:
          - exp_labels: {severity: info, namespace: ml}
            exp_annotations:
              summary: 2 of the pods in ml wait for GPUs.
              description: "`gpumuster pending -n ml` lists them."
              runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpupodspending
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing",alertname="GpumusterWritesFailing"})
        eval_time: 80m
        exp_samples: [{labels: '{}', value: 1}]
  - name: a lost card explains what else is wrong with its node, but for an adapter, and nothing on another node
    interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{reason="standby"}', values: 0x90}
      - {series: 'gpumuster_health_findings{node="a",gpu="GPU-1",code="card-lost",severity="failed"}', values: 1x30 stale}
      - {series: 'gpumuster_health_findings{node="a",gpu="GPU-2",code="nvlink-down",severity="failed"}', values: 1x30 stale}
      - {series: 'gpumuster_health_findings{node="a",code="card-missing",severity="failed"}', values: 1x30 stale}
      - {series: 'gpumuster_audit_findings{node="a",code="count-mismatch",severity="failed"}', values: 1x30 stale}
      - {series: 'gpumuster_ledger_findings{node="a",code="assignment-unknown-card",pod="x"}', values: 1x30 stale}
      - {series: 'gpumuster_health_findings{node="b",gpu="GPU-3",code="xid-application",severity="warning"}', values: 1x90}
      - {series: 'gpumuster_audit_findings{node="b",code="count-mismatch",severity="failed"}', values: 1x90}
      - {series: 'gpumuster_audit_findings{node="b",code="labels-untrue",severity="failed"}', values: 1x90}
      - {series: 'gpumuster_ledger_findings{node="b",code="registration-malformed",pod="gpumuster-0"}', values: 1x90}
      - {series: 'gpumuster_ledger_findings{node="b",code="assignment-unknown-card",pod="y"}', values: 1x90}
      - {series: 'gpumuster_ledger_findings{node="b",code="assignment-unknown-card",pod="z"}', values: 1x90}
      - {series: 'gpumuster_health_findings{node="c",gpu="GPU-4",code="recovery-action",severity="failed"}', values: 1x30 stale}
      - {series: 'gpumuster_health_findings{node="c",code="infiniband-down",severity="failed"}', values: 1x30 stale}
    promql_expr_test:
      - expr: count by (alertname, node, gpu) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="GpuFailed",node="a",gpu="GPU-1"}', value: 1}
          - {labels: '{alertname="GpuAuditFinding",node="b"}', value: 1}
          - {labels: '{alertname="GpuAccountsAmiss",node="b"}', value: 1}
          - {labels: '{alertname="GpuFailed",node="c",gpu="GPU-4"}', value: 1}
          - {labels: '{alertname="GpuFailed",node="c"}', value: 1}
      - {expr: 'ALERTS{node!="b"}', eval_time: 33m, exp_samples: []}
    alert_rule_test:
      - alertname: GpuAuditFinding
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, node: b}
            exp_annotations:
              summary: The cluster's systems disagree about the GPUs of b.
              description: >-
                The audit finds count-mismatch, labels-untrue. Run `gpumuster findings b` for the evidence and the next step.
              runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuauditfinding
      - alertname: GpuAccountsAmiss
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, node: b}
            exp_annotations:
              summary: A part of the GPU accounts of b is uncertain.
              description: >-
                The ledger finds assignment-unknown-card, registration-malformed. Run `gpumuster findings b` for the
                evidence and the next step.
              runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuaccountsamiss
  - name: a server's verdict outranks the readings, but not for a node of that name in another cluster
    interval: 1m
    input_series:
      - {series: 'gpumuster_node_health{cluster="east",node="a",verdict="ok"}', values: 1x9}
      - {series: 'gpumuster_card_last_xid{cluster="east",node="a",gpu="GPU-1"}', values: 79x9}
      - {series: 'gpumuster_card_row_remap_pending{cluster="west",node="a",gpu="GPU-2"}', values: 1x9}
      - {series: 'gpumuster_card_driver_error{cluster="west",node="a",gpu="GPU-3"}', values: 14x9}
      - {series: 'gpumuster_card_recovery_action{cluster="west",node="b",gpu="GPU-4"}', values: 3x9}
      - {series: 'gpumuster_card_recovery_action{cluster="west",node="b",gpu="GPU-5"}', values: 1x9}
    promql_expr_test:
      - expr: count by (cluster, gpu) (ALERTS{alertname="GpuFailed"})
        eval_time: 5m
        exp_samples:
          - {labels: '{cluster="west",gpu="GPU-2"}', value: 1}
          - {labels: '{cluster="west",gpu="GPU-5"}', value: 1}
  - name: a pod is idle only while its load is known to be none
    interval: 1m
    input_series:
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="quiet",gpu="GPU-1"}', values: 0.5x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="busy",gpu="GPU-1"}', values: 0.5x1500}
      - {series: 'gpumuster_pod_info{namespace="lab",pod="quiet",pod_uid="q"}', values: 1x1500}
      - {series: 'gpumuster_pod_info{namespace="lab",pod="busy",pod_uid="b"}', values: 1x1500}
      - {series: 'gpumuster_card_attributed_seconds_total{gpu="GPU-1"}', values: 0+60x1500}
      - {series: 'gpumuster_use_busy_seconds_total{gpu="GPU-1",pod_uid="b"}', values: 0+20x1500}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-1"}', values: 33x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="unseen",gpu="GPU-2"}', values: 1x1500}
      - {series: 'gpumuster_card_attributed_seconds_total{gpu="GPU-2"}', values: 0x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="exported",gpu="GPU-3"}', values: 1x1500}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-3"}', values: 0x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="half",gpu="GPU-4"}', values: 1x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="half",gpu="GPU-5"}', values: 1x1500}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{UUID="GPU-4"}', values: 0x1500}
      - {series: 'gpumuster_pod_gpu_allocated_ratio{namespace="lab",pod="small",gpu="GPU-1"}', values: 0.05x1500}
      - {series: 'gpumuster_pod_info{namespace="lab",pod="small",pod_uid="s"}', values: 1x1500}
      - {series: 'gpumuster_use_busy_seconds_total{gpu="GPU-1",pod_uid="s"}', values: 0+0.09x1500}
    promql_expr_test:
      - expr: count by (pod) (ALERTS{alertname="GpuHeldButIdle",alertstate="firing"})
        eval_time: 25h
        exp_samples:
          - {labels: '{pod="quiet"}', value: 1}
          - {labels: '{pod="exported"}', value: 1}

  - name: a repair alerts only once it needs a person
    interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{reason="standby"}', values: 0x20}
      - {series: 'gpumuster_node_repair{node="a",state="active",step="drain"}', values: 1x20}
      - {series: 'gpumuster_node_repair{node="b",state="held",step="hold"}', values: _x10 1x10}
      - {series: 'gpumuster_repair_stopped{level="reboot"}', values: 0x9 1x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 8m, exp_samples: []}
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GpuNodeHeld",node="b"}', value: 1}
          - {labels: '{alertname="GpuRepairStopped"}', value: 1}
