# A Prometheus rule file, which is also the spec of the chart's PrometheusRule.
#
# Each rule keeps only the labels that name its subject, so an alert stays the same whichever replica was scraped.
# Findings are looked up over two minutes, which bridges a change of leader.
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
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusteraccountsmissing

      - alert: GpumusterAccountsDoubled
        expr: count by (cluster) (sum without (reason) (gpumuster_ledger_withheld) == 0) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} processes export the GPU accounts, so sums count each card that often."
          description: Scrape one `gpumuster serve`, or controllers that share a --namespace.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusteraccountsdoubled

      - alert: GpumusterPodSeriesWithheld
        expr: max by (cluster) (gpumuster_pod_series_withheld) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The scrape of gpumuster lacks the series that name a namespace or a pod.
          description: >-
            So the pods' shares, the pending pods and the findings about pods are missing, and their alerts cannot fire.
            See the reason in gpumuster_pod_series_withheld, and scrape with a token that may get /metrics.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusterpodserieswithheld

      # An outage that also stops the accounts is left to GpumusterAccountsMissing.
      - alert: GpumusterWatchStale
        expr: |-
          max by (cluster) (gpumuster_watch_age_seconds) > 120
          and on (cluster) sum without (reason) (gpumuster_ledger_withheld) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "gpumuster has not heard about some of the cluster's objects for {{ $value | humanizeDuration }}."
          description: >-
            The server's log names the failure. It concerns
            {{- range $i, $one := printf "max by (resource) (gpumuster_watch_age_seconds{cluster=%q}) > 120"
            $labels.cluster | query | sortByLabel "resource" }}{{ if $i }},{{ end }} {{ $one.Labels.resource }}{{ end }}.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusterwatchstale

      - alert: GpuFailed
        expr: |-
          group by (cluster, node, gpu) (
            # A node's cards that have a fault of their own.
            last_over_time(gpumuster_health_findings{severity="failed", gpu!="", code!~"recovery-action|nvlink-down"}[2m])
            # Failing that, its cards with what a neighbour's fault can cause, and failing that, the node itself.
            or on (cluster, node) last_over_time(gpumuster_health_findings{severity="failed", gpu!=""}[2m])
            or on (cluster, node) last_over_time(gpumuster_health_findings{severity="failed"}[2m])
            # No card's fault explains an adapter's.
            or last_over_time(gpumuster_health_findings{severity="failed", code=~"infiniband-.+"}[2m])
            # Where no server judges the node, its daemon's readings do.
            or (
              (
                gpumuster_card_driver_error != 14
                or gpumuster_card_ecc_uncorrected_errors_total > 0
                or gpumuster_card_sram_threshold_exceeded > 0
                or gpumuster_card_memory_unrepairable > 0
                or gpumuster_card_repair_pending > 0
                or gpumuster_card_row_remap_pending > 0
                or gpumuster_card_row_remap_failed > 0
                or gpumuster_card_page_retirement_pending > 0
                # The XIDs that fail a card lose the label, and so match a series that has none.
                or label_replace(
                  count_values by (cluster, node, gpu) ("xid", gpumuster_card_last_xid > 0),
                  "xid", "", "xid", "46|48|54|62|64|79|95|110|119|120|136|140|143|151|155|156|158"
                ) and on (xid) vector(1)
                or on (cluster, node) (
                  gpumuster_card_recovery_action == 1
                  or gpumuster_card_recovery_action == 2
                  or gpumuster_card_recovery_action == 4
                )
              )
              unless on (cluster, node) last_over_time(gpumuster_node_health[2m])
            )
          )
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.gpu }}The card {{ . }} on {{ $labels.node }} has failed.
            {{- else }}{{ $labels.node }} has a failure that names no one card.{{ end }}
          description: >-
            {{ with printf "group by (gpu, code) (last_over_time(gpumuster_health_findings{severity='failed', cluster=%q,
            node=%q}[2m]))" $labels.cluster $labels.node | query | sortByLabel "gpu" }}The node's failures are
            {{- range $i, $one := . }}{{ if $i }},{{ end }} {{ $one.Labels.code }}
            {{- with $one.Labels.gpu }} on {{ . }}{{ end }}{{ end }}.
            {{- else }}The daemon's readings show it, and no server reports on the node.{{ end }}
            Run `gpumuster findings {{ $labels.node }}` for the evidence and the next step.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpufailed

      - alert: GpuNodeHeld
        expr: group by (cluster, node) (last_over_time(gpumuster_node_repair{state=~"held|overdue"}[2m]))
        labels: {severity: warning}
        annotations:
          summary: "The repair of {{ $labels.node }} needs a person, and the node stays cordoned."
          description: Run `gpumuster repair {{ $labels.node }}` for the reason and what was tried.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpunodeheld

      - alert: GpuRepairStopped
        expr: max by (cluster) (last_over_time(gpumuster_repair_stopped[2m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Many GPU nodes have failed together, so repair has stopped.
          description: Look for their common cause with `gpumuster repairs`, and then run `gpumuster repair --resume`.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpurepairstopped

      - alert: GpuHealthUnknown
        expr: |-
          group by (cluster, node) (last_over_time(gpumuster_node_health{verdict="unknown"}[2m]))
          unless on (cluster, node) gpumuster_node_health{verdict!="unknown"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The health of a GPU on {{ $labels.node }} cannot be seen."
          description: Run `gpumuster health --node {{ $labels.node }}` for the reason.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuhealthunknown

      # A failed card makes its node's counts and labels differ, and GpuFailed already stands for that.
      - alert: GpuAuditFinding
        expr: |-
          group by (cluster, node) (last_over_time(gpumuster_audit_findings{severity="failed"}[2m]))
          unless on (cluster, node)
            last_over_time(gpumuster_health_findings{severity="failed", code!~"infiniband-.+"}[2m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cluster's systems disagree about the GPUs{{ with $labels.node }} of {{ . }}{{ end }}."
          description: >-
            The audit finds
            {{- range $i, $one := printf "group by (code) (last_over_time(gpumuster_audit_findings{severity='failed',
            cluster=%q, node=%q}[2m]))" $labels.cluster $labels.node | query | sortByLabel "code" }}
            {{- if $i }},{{ end }} {{ $one.Labels.code }}{{ end }}.
            Run `gpumuster {{ with $labels.node }}findings {{ . }}{{ else }}audit{{ end }}` for the evidence and the next step.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuauditfinding

      - alert: GpumusterWritesFailing
        expr: max by (cluster) (gpumuster_queue_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "gpumuster cannot write to {{ $value }} of the Nodes."
          description: "The controller's log has the API server's reason, which is often an admission policy or webhook."
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpumusterwritesfailing

      - alert: GpuOvercommitted
        expr: group by (cluster, node, gpu) (last_over_time(gpumuster_ledger_findings{code="card-overcommitted"}[2m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More of {{ $labels.gpu }} on {{ $labels.node }} is promised than it has."
          description: "`gpumuster gpus --node {{ $labels.node }}` names the holders."
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuovercommitted

      # The pods of a failed card still name it once it has left its node's records.
      - alert: GpuAccountsAmiss
        expr: |-
          group by (cluster, node) (
            last_over_time(gpumuster_ledger_findings{
              code!~"card-overcommitted|assignment-unknown-card|claim-unknown-device"}[2m])
            or last_over_time(gpumuster_ledger_findings{code=~"assignment-unknown-card|claim-unknown-device"}[2m])
              unless on (cluster, node)
                last_over_time(gpumuster_health_findings{severity="failed", code!~"infiniband-.+"}[2m])
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A part of the GPU accounts{{ with $labels.node }} of {{ . }}{{ end }} is uncertain."
          description: >-
            The ledger finds
            {{- range $i, $one := printf "group by (code) (last_over_time(gpumuster_ledger_findings{cluster=%q,
            node=%q}[2m]))" $labels.cluster $labels.node | query | sortByLabel "code" }}
            {{- if $i }},{{ end }} {{ $one.Labels.code }}{{ end }}.
            Run `gpumuster {{ with $labels.node }}findings {{ . }}{{ else }}audit{{ end }}` for the evidence and the next step.
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuaccountsamiss

      # A Prometheus that does not honour a series' labels, such as OpenShift's, has the pods' in exported_namespace.
      - alert: GpuPodsPending
        expr: |-
          sum by (cluster, namespace, exported_namespace) (
            max by (cluster, namespace, exported_namespace, scheme) (last_over_time(gpumuster_pending_pods[2m]))
          ) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} of the pods in {{ or $labels.exported_namespace $labels.namespace }} wait for GPUs."
          description: "`gpumuster pending -n {{ or $labels.exported_namespace $labels.namespace }}` lists them."
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpupodspending

      - alert: GpusStrandedWhilePodsWait
        expr: |-
          sum by (cluster) (gpumuster_node_stranded_gpus) / count by (cluster) (gpumuster_gpu_info) > 0.1
          and sum by (cluster) (gpumuster_pending_pods) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the GPUs are free but unusable, while pods wait."
          description: "`gpumuster stranded` says where and why."
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpusstrandedwhilepodswait

      # As `gpumuster idle` has it: the pod's own load is at most 1 % of what it holds, and each of its cards either has
      # its load divided by the daemon or does next to nothing.
      - alert: GpuHeldButIdle
        expr: |-
          sum by (cluster, namespace, exported_namespace, pod) (
            max by (cluster, namespace, exported_namespace, pod, gpu) (label_replace(
              last_over_time(gpumuster_pod_gpu_allocated_ratio{pod!=""}[5m]), "pod", "$1", "exported_pod", "(.+)"))
          ) >= 100 * (
            sum by (cluster, namespace, exported_namespace, pod) (
              max by (cluster, namespace, exported_namespace, pod, pod_uid) (label_replace(
                last_over_time(gpumuster_pod_info[5m]), "pod", "$1", "exported_pod", "(.+)"))
              * on (cluster, pod_uid) group_left sum by (cluster, pod_uid) (
                max by (cluster, pod_uid, gpu, container_id) (rate(gpumuster_use_busy_seconds_total[1h])))
            )
            or 0 * group by (cluster, namespace, exported_namespace, pod) (label_replace(
              last_over_time(gpumuster_pod_gpu_allocated_ratio[5m]), "pod", "$1", "exported_pod", "(.+)"))
          )
          unless on (cluster, namespace, exported_namespace, pod) label_replace(
            last_over_time(gpumuster_pod_gpu_allocated_ratio[5m]) unless on (cluster, gpu) (
              rate(gpumuster_card_attributed_seconds_total[1h]) > 0.8
              or rate(gpumuster_card_busy_seconds_total[1h]) <= 0.01
              or label_replace(avg_over_time(DCGM_FI_DEV_GPU_UTIL{vgpu=""}[1h]) <= 1, "gpu", "$1", "UUID", "(.+)")
            ),
            "pod", "$1", "exported_pod", "(.+)"
          )
        for: 24h
        labels: {severity: info}
        annotations:
          summary: >-
            {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.pod }} has held {{ $value }} of the GPUs
            for a day without using them.
          description: "`gpumuster idle -n {{ or $labels.exported_namespace $labels.namespace }}` says since when."
          runbook_url: file:///usr/share/doc/gpumuster/docs/runbooks.md#gpuheldbutidle
