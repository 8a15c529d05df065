# What the controller of rbac.yaml needs besides, for --repair drain and the levels above it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-evict}
rules:
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-evict}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-evict}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
---
# Only for --repair-job. It belongs in that Job's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpumuster-proof, namespace: gpumuster}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpumuster-proof, namespace: gpumuster}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpumuster-proof}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
