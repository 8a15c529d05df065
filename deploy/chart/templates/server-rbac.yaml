{{- $name := include "gpumuster.name" . }}
{{- $serverNamespace := include "gpumuster.serverNamespace" . }}
{{- $families := .Values.labelFamilies }}
{{- /* With no family, /api/v1/why explains the labels of all of them. */}}
{{- $nfd := or (not $families) (has "nfd" $families) }}
{{- $gfd := or (not $families) (has "gfd" $families) -}}
apiVersion: v1
kind: ServiceAccount
{{ include "gpumuster.metadata" (list . $name $serverNamespace) }}
{{ include "gpumuster.boundRole" (list . $name "" "server") }}
rules:
  # scripts/generate writes the rules below, for the kinds that are always read.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [gpumuster.dev], resources: [nodereports], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [devicetaintrules], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [cohorts], verbs: [list, watch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list, watch]}
  - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [scheduling.run.ai], resources: [queues], verbs: [list, watch]}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [gpumuster.dev], resources: [cardhistories], verbs: [list, watch]}
  - {apiGroups: [gpumuster.dev], resources: [repairbudgets], verbs: [list, watch]}
  - {apiGroups: [nodemaintenance.medik8s.io], resources: [nodemaintenances], verbs: [list, watch]}
  - {apiGroups: [maintenance.nvidia.com], resources: [nodemaintenances], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [list, watch]}
  - {apiGroups: [ray.io], resources: [rayjobs], verbs: [list, watch]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [hami-scheduler-device], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [volcano-vgpu-device-config], verbs: [list, watch]}
  # End of the generated rules.
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  # To review the tokens of those who call /api, /mcp and /metrics. A review stores nothing.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- if or $nfd $gfd }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list, watch]}
  {{- end }}
  {{- if $nfd }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturerules, nodefeaturegroups], verbs: [list, watch]}
  {{- end }}
  {{- if $gfd }}
  {{- if .Values.gfd.devicePluginConfigMap }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Values.gfd.devicePluginConfigMap | splitList ":" | first | base | quote }}]
    verbs: [list, watch]
  {{- else if $families }}
  # The ClusterPolicy may name any as the device plugin's. Set gfd.devicePluginConfigMap to narrow this.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- end }}
  {{- end }}
  {{- if .Values.akash.ceph.enabled }}
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list, watch]}
  {{- end }}
  {{- if .Values.inspect.enabled }}
  # For MCP's inspect_gpu_pod.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  {{- end }}

{{- if include "gpumuster.writes" . }}
{{ include "gpumuster.boundRole" (list . (print $name "-write") "" "server") }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  # To set or remove the GPUHealthy condition, and the nfd family's extended resources.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  - {apiGroups: [gpumuster.dev], resources: [cardhistories], verbs: [create, update, delete]}
  - {apiGroups: [gpumuster.dev], resources: [repairbudgets], verbs: [create, update]}
  {{- if include "gpumuster.repairs" (list . "drain") }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  {{- if has "nfd" $families }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [delete]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturegroups/status], verbs: [patch]}
  {{- end }}
{{ include "gpumuster.boundRole" (list . (print $name "-election") $serverNamespace "server") }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - gpumuster-controller
      - gpumuster-akash
      - gpumuster-nfd
      - gpumuster-gfd
      - gpumuster-amd
      - gpumuster-condition
      - gpumuster-taint
      - gpumuster-repair
    verbs: [get, patch]
{{- if and (include "gpumuster.repairs" (list . "drain")) .Values.repair.job }}
{{ include "gpumuster.boundRole" (list . (print $name "-proof") (dig "metadata" "namespace" $serverNamespace (fromYaml .Values.repair.job)) "server") }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create]}
{{- end }}
{{- end }}

{{- if .Values.akash.ceph.enabled }}
{{ include "gpumuster.boundRole" (list . (print $name "-toolbox") .Values.akash.ceph.namespace "server") }}
rules:
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
{{- end }}

{{- if eq .Values.prometheus.url "auto" }}
{{ include "gpumuster.boundRole" (list . (print $name "-thanos") "openshift-monitoring" "server") }}
rules:
  - {apiGroups: [route.openshift.io], resources: [routes], resourceNames: [thanos-querier], verbs: [get]}
{{ include "gpumuster.boundRole" (list . (print $name "-ingress-ca") "openshift-config-managed" "server") }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [default-ingress-cert], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "gpumuster.metadata" (list . (print $name "-monitoring")) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-monitoring-view}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $serverNamespace | quote }}}]
{{- end }}
