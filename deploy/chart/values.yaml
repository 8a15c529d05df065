# These defaults only read: nothing is written to a Node, so gpumuster can run beside NFD, GFD and Akash's operator.

image:
  # Required. No image is published: make one with scripts/build-image or the Containerfile, and push it.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  # Such as sha256:…, which outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, which must be in server.namespace and in node.namespace.
  pullSecrets: []

# The labels to write: any of akash, nfd, gfd and amd. With none, and no condition or taint, the server only reads.
labelFamilies: []
# Print the changes in the server's log instead. The server then has no permission to make them.
dryRun: false

# Also export these tools' metric names: any of volcano, hami, hami-legacy and dcgm.
compatMetrics: []
# The address that both programs listen on. Use "::" where pods have IPv6.
bindAddress: 0.0.0.0

nfd:
  # The text of nfd-worker.conf and nfd-master.conf. Pass yours with --set-file.
  workerConfig: ""
  masterConfig: ""
  # The -instance of the nfd-master that is replaced.
  instance: ""
  enableTaints: false

gfd:
  # none, single or mixed. By default, as the ClusterPolicy or the device plugin's file says.
  migStrategy: ""
  # NAMESPACE/NAME[:KEY]. Without it the ClusterPolicy may name any, so the gfd family may read every ConfigMap.
  devicePluginConfigMap: ""

akash:
  # The text of the inventory operator's config.yaml. Without it no storage is offered.
  config: ""
  # The Service by which a provider finds the inventory, once the akash family writes. Turn it off to keep the
  # operator's own.
  createService: true
  offerUncatalogued: false
  ceph:
    # Allows exec in this namespace, to run `ceph df`. Whoever may do that has Ceph's admin key.
    enabled: false
    namespace: rook-ceph

# GPU names in Akash's format, over the built-in ones: a URL, or else the JSON text.
catalog:
  url: ""
  text: ""

health:
  # Writes each GPU node's GPUHealthy condition. By default, only where labelFamilies, taintFailed or repair is set.
  condition: null
  # Taints the nodes that have a failed GPU.
  taintFailed: false
  # The most of the fleet that health may withhold or taint. Null stands for the program's default, here and below.
  maxWithheldPercent: null
  warnTemperature: null
  # Each is a number for every GPU node, or text such as "h100:8,pool=inference:4" for a mixed fleet.
  expectGpus: null
  expectIbPorts: null
  expectIbRate: null

# What is done for a node with a failed card; see docs/repair.md. Null and empty stand for the program's defaults.
repair:
  # off, plan, drain, reset or reboot. Each includes those before it, and gets only the rights that it needs.
  level: "off"
  # Begins a repair only when `gpumuster repair NODE --apply` asks for it.
  onRequest: false
  # Each is a number of nodes, or a percentage such as "10%".
  atOnce: null
  inTotal: null
  stopAt: null
  # The pods to evict although that does harm: any of no-controller, local-data and akash-lease.
  evicts: []
  drainTimeout: ""
  stepTimeout: ""
  quietPeriod: ""
  # The text of a Job that must pass on a repaired node. The server may then create Jobs in that Job's namespace.
  job: ""

# The Prometheus that scrapes gpumuster or dcgm-exporter. History and use by pod are read from it.
prometheus:
  # A URL, or auto for OpenShift's monitoring, which binds the role cluster-monitoring-view.
  url: ""
  # Label matchers for every query, such as cluster="prod".
  selector: ""
  # A Secret with the key `token`, and a ConfigMap with the key `ca.crt`.
  tokenSecret: ""
  caConfigMap: ""

history:
  # The text of a price file; see docs/usage.md. Without it there are no costs.
  prices: ""
  # The keys of the pods' and namespaces' labels that history can go by. By default team, project and cost-center.
  labels: []

inspect:
  # Lets the server exec in any pod, for MCP's inspect_gpu_pod. It does so only for callers who may do so themselves.
  enabled: false

server:
  # By default the release's. It must exist, and hold the Secrets and the ConfigMap that these values name.
  namespace: ""
  # By default two where a leader is elected, and otherwise one: each would export the same accounts.
  replicas: null
  # A Secret with tls.crt and tls.key, with which the HTTP port serves only TLS. A renewal needs no restart.
  tlsSecret: ""
  # Asks for a token even through port-forward. Set it if a sidecar runs as root or as the server's user.
  requireToken: false
  # Gives anyone who reaches the port the metrics that name a namespace or a pod.
  publicMetrics: false
  # Enough for 1,000 nodes and 30,000 pods; see docs/performance.md.
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 2Gi}
  priorityClassName: ""
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  env: []

node:
  # The daemons are privileged, so they have a namespace of their own: by default the release's name and -node.
  namespace: ""
  # If off, or if that is the release's or the server's namespace, give it the label pod-security.kubernetes.io/enforce=privileged.
  createNamespace: true
  # By default 60s, or the sleepInterval of nfd.workerConfig.
  interval: ""
  kubeletDir: /var/lib/kubelet
  # Mounts /run/nvidia, where NVIDIA's GPU operator puts its driver container. Turn it off where drivers are the host's.
  driverContainer: true
  # Further directories of the host to read, such as those that a link to NVIDIA's library leads to.
  extraHostPaths: []
  port: 8082
  # Reports even while the pod network is down. The port is then the node's, and no NetworkPolicy guards it.
  hostNetwork: false
  # NVIDIA's driver shows a card's processes only with this. Without it, use by pod is not known, and no reset or
  # reboot can be done.
  hostPID: true
  # It needs about 13 MiB. The rest is for its children, two of which load NVIDIA's library.
  resources:
    requests: {cpu: 5m, memory: 32Mi}
    limits: {memory: 512Mi}
  priorityClassName: system-node-critical
  nodeSelector: {kubernetes.io/os: linux}
  # A node that is tainted for its GPUs, or for their failure, still has to report.
  tolerations: [{operator: Exists}]
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  env: []

admissionPolicy:
  # Confines each daemon to its own NodeReport and heartbeat. Left out below Kubernetes 1.30.
  enabled: true

networkPolicy:
  enabled: true
  # The server's namespace reaches every port. The release's and these reach the HTTP ports, for /metrics.
  metricsNamespaces: [monitoring, openshift-monitoring, openshift-user-workload-monitoring]
  # Further ingress rules for the server.
  extraIngress: []

serviceMonitor:
  # Needs the Prometheus Operator's CRDs. The server is scraped with the token of an account that may only get /metrics.
  enabled: false
  interval: 30s
  labels: {}
  # With server.tlsSecret: a name in the certificate, by default the Service's NAME.NAMESPACE.svc.
  tlsServerName: ""
  # And that Secret's key for the certificate's authority. If it is empty, Prometheus trusts the public ones.
  tlsCaKey: ca.crt

prometheusRule:
  # The alerts of docs/runbooks.md. Needs the Prometheus Operator's CRDs, and a scrape such as serviceMonitor's.
  enabled: false
  # By default the server's.
  namespace: ""
  # Of the object. kube-prometheus-stack selects rules and monitors by `release`, with its own release's name.
  labels: {}
  annotations: {}
  # Added to every alert, such as {team: gpu}.
  alertLabels: {}
  # The alerts to leave out, such as {GpuPodsPending: true}.
  disabled: {}
  # Where you publish docs/runbooks.md. Each alert's runbook_url is this, with # and its name in lower case.
  runbookUrl: ""
  # Adds the rules that sum up each hour, which make a long history quick to read.
  recording: true

grafanaDashboard:
  # A ConfigMap with the dashboard, for Grafana's sidecar to load.
  enabled: false
  # By default the server's. The sidecar must watch it.
  namespace: ""
  # What the sidecar selects by. Set this one to null if yours uses another.
  labels: {grafana_dashboard: "1"}
  # Such as the sidecar's folderAnnotation.
  annotations: {}
