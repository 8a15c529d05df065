# A Prometheus rule file. For the Prometheus Operator, `groups` is the spec of a PrometheusRule.
groups:
  - name: gpumuster
    rules:
      - alert: GpumusterAccountsMissing
        expr: absent(sum without (reason) (gpumuster_ledger_withheld) == 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gpumuster exports the GPU accounts.
          description: See the reason in gpumuster_ledger_withheld, and /readyz. With no such series, check the scrape.

      - alert: GpumusterAccountsDoubled
        expr: count(sum without (reason) (gpumuster_ledger_withheld) == 0) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} processes export the GPU accounts, so sums count each card that often."
          description: Scrape one `gpumuster serve`, or controllers that share a --namespace.

      - alert: GpumusterPodSeriesWithheld
        expr: max without (reason) (gpumuster_pod_series_withheld) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The scrape of {{ $labels.instance }} lacks the series that name a namespace or a pod."
          description: >-
            So the pods' shares, the pending pods and the findings about pods are missing, and their alerts cannot fire.
            See the reason in gpumuster_pod_series_withheld, and scrape with a token that may get /metrics.

      - alert: GpumusterWatchStale
        expr: gpumuster_watch_age_seconds > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "gpumuster has not heard about {{ $labels.resource }} for {{ $value | humanizeDuration }}."
          description: Its log names the failure.

      - alert: GpuFailed
        expr: gpumuster_health_findings{severity="failed"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} has a failed GPU: {{ $labels.code }}."
          description: Run `gpumuster health --node NODE` for the evidence and the next step.

      - alert: GpuHealthUnknown
        expr: gpumuster_node_health{verdict="unknown"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The health of a GPU on {{ $labels.node }} cannot be seen."
          description: Run `gpumuster health --node NODE` for the reason.

      - alert: GpuAuditFinding
        expr: gpumuster_audit_findings{severity="failed"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cluster's systems disagree about {{ $labels.node }}: {{ $labels.code }}."
          description: Run `gpumuster audit`.

      - alert: GpumusterWritesFailing
        expr: gpumuster_queue_failing > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "gpumuster cannot write the {{ $labels.queue }} of {{ $value }} nodes."
          description: "The controller's log has the API server's reason, which is often an admission policy or webhook."

      - alert: GpuOvercommitted
        expr: gpumuster_ledger_findings{code="card-overcommitted"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More of {{ $labels.gpu }} on {{ $labels.node }} is promised than it has."
          description: "`gpumuster gpus --node {{ $labels.node }}` names the holders."

      - alert: GpuAccountsAmiss
        expr: gpumuster_ledger_findings{code!="card-overcommitted"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.code }}: {{ $labels.node }} {{ $labels.namespace }} {{ $labels.pod }}"
          description: "`gpumuster gpus -o json` has the evidence and the next step."

      - alert: GpuPodsPending
        expr: sum by (namespace) (gpumuster_pending_pods) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} pods in {{ $labels.namespace }} wait for GPUs."
          description: "`gpumuster pending` lists them, and `gpumuster why NAMESPACE/POD` explains one."

      - alert: GpusStrandedWhilePodsWait
        expr: sum(gpumuster_node_stranded_gpus) / count(gpumuster_gpu_info) > 0.1 and sum(gpumuster_pending_pods) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the GPUs are free but unusable, while pods wait."
          description: "`gpumuster stranded` says where and why."
