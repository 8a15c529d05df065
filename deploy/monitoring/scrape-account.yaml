# The account whose token the job in prometheus.yaml sends. It may get /metrics, and nothing else.
# Apply this in Prometheus's namespace, here monitoring, and mount the Secret at /etc/prometheus/secrets/gpumuster-scrape.
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpumuster-scrape, namespace: monitoring}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: gpumuster-scrape
  namespace: monitoring
  annotations: {kubernetes.io/service-account.name: gpumuster-scrape}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-scrape}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-scrape}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-scrape}
subjects: [{kind: ServiceAccount, name: gpumuster-scrape, namespace: monitoring}]
