# For `promtool test rules`: each alert is quiet on a healthy cluster, and fires on its own fault.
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
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="no-token"}', values: 0x90}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="denied"}', values: 1x77 0x12}
      - {series: 'gpumuster_pod_series_withheld{instance="a",reason="review-failed"}', values: 0x77 1x12}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="GpumusterAccountsMissing"}', value: 1}
          - {labels: '{alertname="GpumusterPodSeriesWithheld"}', value: 1}
          - {labels: '{alertname="GpumusterWatchStale"}', value: 1}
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
  - interval: 1m
    input_series:
      - {series: 'gpumuster_ledger_withheld{instance="a",reason="standby"}', values: 0x90}
      - {series: 'gpumuster_health_findings{code="card-lost",severity="failed"}', values: 1x90}
      - {series: 'gpumuster_health_findings{code="xid-application",severity="warning"}', values: 1x90}
      - {series: 'gpumuster_node_health{node="a",verdict="unknown"}', values: 1x90}
      - {series: 'gpumuster_node_health{node="b",verdict="ok"}', values: 1x90}
      - {series: 'gpumuster_queue_failing{queue="health"}', values: 1x90}
      - {series: 'gpumuster_queue_failing{queue="labels"}', values: 0x90}
      - {series: 'gpumuster_audit_findings{code="count-mismatch",severity="failed"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="GpuFailed"}', value: 1}
          - {labels: '{alertname="GpumusterWritesFailing"}', value: 1}
          - {labels: '{alertname="GpuHealthUnknown"}', value: 1}
          - {labels: '{alertname="GpuAuditFinding"}', value: 1}
