# Scrape jobs for gpumuster, and for the schedulers whose gauges it replaces. Put your own targets in.
# In a ServiceMonitor the same settings are honorLabels, and metricRelabelings with sourceLabels.
rule_files: [alerts.yaml, recording.yaml]
scrape_configs:
  # Only the leader exports the accounts, so this scrapes every replica and not the Service's one address.
  - job_name: gpumuster
    # The series' own node, namespace and pod are the ones that matter, not the target's.
    honor_labels: true
    # From scrape-account.yaml. Never send Prometheus's own token, which may read much of the cluster.
    authorization:
      credentials_file: /etc/prometheus/secrets/gpumuster-scrape/token
    # The chart's headless Service, in the server's namespace. Where pods have only IPv6, the type is AAAA.
    dns_sd_configs:
      - {names: [gpumuster-replicas.gpumuster.svc], type: A, port: 8080}

  # The cards' readings, and their use by pod.
  - job_name: gpumuster-node
    honor_labels: true
    dns_sd_configs:
      - {names: [gpumuster-node.gpumuster-node.svc], type: A, port: 8082}

  # With --compat-metrics volcano, the scheduler's own copies would double every sum.
  - job_name: volcano-scheduler
    static_configs:
      - targets: ["volcano-scheduler-service.volcano-system.svc:8080"]
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: volcano_vgpu_device_.+
        action: drop

  # The same for --compat-metrics hami and hami-legacy. Its quota and MIG series stay, as do the node monitor's.
  - job_name: hami-scheduler
    static_configs:
      - targets: ["hami-scheduler.kube-system.svc:31993"]
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: hami_(gpu_(memory|core)_(limit|allocated)_.+|gpu_shared_count|vgpu_(memory|core)_allocated_.+)
        action: drop
      - source_labels: [__name__]
        regex: hami_node_gpu_(overview|memory_allocated_ratio)
        action: drop
      - source_labels: [__name__]
        regex: GPUDevice.+|nodeGPU(Overview|MemoryPercentage)|vGPU(Memory|Core)Allocated
        action: drop
