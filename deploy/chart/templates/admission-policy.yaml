{{- if include "gpumuster.confinesDaemons" . }}
{{- $name := include "gpumuster.nodeName" . -}}
# RBAC cannot say "its own node", but a pod's token names the node that the pod is on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "gpumuster.metadata" (list . $name) }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [gpumuster.dev], apiVersions: ["*"], resources: [nodereports], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: by-a-daemon
      expression: request.userInfo.username == "system:serviceaccount:{{ include "gpumuster.nodeNamespace" . }}:{{ $name }}"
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
    - expression: request.resource.resource != "nodereports" || variables.name == variables.node
      messageExpression: '"the daemon of " + variables.node + " may use only its own NodeReport"'
      reason: Forbidden
    # Readers know a heartbeat's node by its holder.
    - expression: >-
        request.resource.resource != "leases" ||
        (variables.name == variables.heartbeat && dyn(object).spec.?holderIdentity.orValue("") == variables.node)
      messageExpression: '"the daemon of " + variables.node + " may write only its own heartbeat"'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "gpumuster.metadata" (list . $name) }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
