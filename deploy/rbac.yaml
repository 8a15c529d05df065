# The least that each program needs. The daemons and the controller keep their Leases in the namespace gpumuster.
apiVersion: v1
kind: Namespace
metadata: {name: gpumuster}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpumuster-node, namespace: gpumuster}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpumuster-controller, namespace: gpumuster}
---
# For serve and the commands that only read. Bind it to people too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-read}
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
  # For the nfd and gfd families.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures, nodefeaturerules, nodefeaturegroups], verbs: [list, watch]}
  - {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list, watch]}
  # To know which labels are depended on, and which drivers the taint keeps out.
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
---
# For inspect. Bind it to people, or to the controller if its /mcp is to inspect pods for those who could themselves.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-inspect}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-label}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # For the incidents, and the bounds on repair.
  - {apiGroups: [gpumuster.dev], resources: [cardhistories], verbs: [create, update, delete]}
  - {apiGroups: [gpumuster.dev], resources: [repairbudgets], verbs: [create, update]}
  # For the GPUHealthy condition, and the nfd family's extended resources.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # For the nfd family.
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [delete]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturegroups/status], verbs: [patch]}
  # For the gfd family. Only the device plugin's ConfigMap is read: add its name as resourceNames to narrow this.
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-report}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  # It deletes nothing: it reads its report by a deletion's dry run, which rbac-confine.yaml limits to its own.
  - {apiGroups: [gpumuster.dev], resources: [nodereports], verbs: [create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpumuster-leases, namespace: gpumuster}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-read}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-label}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-label}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-report}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-report}
subjects: [{kind: ServiceAccount, name: gpumuster-node, namespace: gpumuster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpumuster-leases, namespace: gpumuster}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpumuster-leases}
subjects:
  - {kind: ServiceAccount, name: gpumuster-node, namespace: gpumuster}
  - {kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}
---
# Kubernetes' own role for reviewing tokens, here those of the callers of /api and /mcp.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-review}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
