{{- $namespace := include "gpumuster.nodeNamespace" . }}
{{- if include "gpumuster.ownsNodeNamespace" . -}}
apiVersion: v1
kind: Namespace
{{ include "gpumuster.metadata" (list . (quote $namespace)) }}
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    # Or OpenShift's default selector would keep the daemons off some nodes.
    openshift.io/node-selector: ""
{{- end }}
{{- if hasPrefix "system-" (toString .Values.node.priorityClassName) }}
---
# GKE, for one, admits a system priority outside kube-system only where a quota covers it.
apiVersion: v1
kind: ResourceQuota
{{ include "gpumuster.metadata" (list . (include "gpumuster.nodeName" .) $namespace) }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.node.priorityClassName }}]}
{{- end }}
