{{- $name := include "gpumuster.nodeName" . }}
{{- $namespace := include "gpumuster.nodeNamespace" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "gpumuster.metadata" (list . $name $namespace) }}
{{ include "gpumuster.boundRole" (list . $name "" "node") }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  # It deletes nothing: it reads its report by a deletion's dry run, which the admission policy limits to its own.
  - {apiGroups: [gpumuster.dev], resources: [nodereports], verbs: [create, update, delete]}
{{ include "gpumuster.boundRole" (list . $name $namespace "node") }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch]}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ $name }}], verbs: [use]}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
{{ include "gpumuster.metadata" (list . $name) }}
allowPrivilegedContainer: true
allowPrivilegeEscalation: true
allowHostDirVolumePlugin: true
allowHostNetwork: {{ .Values.node.hostNetwork }}
allowHostPorts: {{ .Values.node.hostNetwork }}
allowHostIPC: false
allowHostPID: {{ .Values.node.hostPID }}
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
volumes: [configMap, downwardAPI, hostPath, projected, secret]
{{- end }}
