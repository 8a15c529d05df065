# Confines each daemon of rbac.yaml to its own node's NodeReport and heartbeat, as the chart does. It needs Kubernetes
# 1.30 or later, and daemons that run as pods: RBAC cannot say "its own node", but a pod's token names that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gpumuster-confine}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [gpumuster.dev], apiVersions: ["*"], resources: [nodereports], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: by-a-daemon
      expression: request.userInfo.username == "system:serviceaccount:gpumuster:gpumuster-node"
  variables:
    - name: node
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
    - name: nodeUid
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-uid"][?0].orValue("")
    - name: name
      expression: '(request.operation == "DELETE" ? oldObject : object).metadata.name'
    # The UID stands in for a name that is too long.
    - name: heartbeat
      expression: '"gpumuster-node-" + (size(variables.node) <= 238 ? variables.node : variables.nodeUid)'
  validations:
    - expression: variables.node != ""
      message: this token names no node; a daemon must use its pod's own
      reason: Forbidden
    - expression: request.operation != "DELETE" || request.dryRun
      message: a daemon may delete nothing
      reason: Forbidden
    - expression: 'variables.name == (request.resource.resource == "leases" ? variables.heartbeat : variables.node)'
      messageExpression: '"the daemon of " + variables.node + " may use only its own NodeReport and heartbeat"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gpumuster-confine}
spec:
  policyName: gpumuster-confine
  validationActions: [Deny]
