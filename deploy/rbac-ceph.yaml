# For the capacity of Rook-Ceph classes, which gpumuster reads by running `ceph df` in Rook's toolbox.
# Whoever may exec in that namespace has Ceph's admin key, so apply this only where Ceph is offered.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpumuster-ceph}
rules:
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpumuster-ceph}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpumuster-ceph}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpumuster-ceph, namespace: rook-ceph}
rules:
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpumuster-ceph, namespace: rook-ceph}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpumuster-ceph}
subjects: [{kind: ServiceAccount, name: gpumuster-controller, namespace: gpumuster}]
