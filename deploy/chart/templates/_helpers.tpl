{{/* The server's objects have this name. The daemons' add -node, so there is room left for that. */}}
{{- define "gpumuster.name" -}}
{{- ternary .Release.Name (printf "%s-gpumuster" .Release.Name) (contains "gpumuster" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "gpumuster.nodeName" -}}
{{ include "gpumuster.name" . }}-node
{{- end }}

{{- define "gpumuster.serverNamespace" -}}
{{ .Values.server.namespace | default .Release.Namespace }}
{{- end }}

{{- define "gpumuster.nodeNamespace" -}}
{{ .Values.node.namespace | default (include "gpumuster.nodeName" .) }}
{{- end }}

{{/* YAML reads a bare off as false. */}}
{{- define "gpumuster.repairLevel" -}}
{{ (.Values.repair).level | default "off" }}
{{- end }}

{{/* Takes the chart's context and a level. Gives "true" if repair has that level or a higher one. */}}
{{- define "gpumuster.repairs" -}}
{{- $ranks := dict "off" 0 "plan" 1 "drain" 2 "reset" 3 "reboot" 4 -}}
{{ if ge (get $ranks (include "gpumuster.repairLevel" (first .))) (get $ranks (last .)) }}true{{ end }}
{{- end }}

{{/* Each of the next five is "true" or empty. */}}
{{- define "gpumuster.runsController" -}}
{{ if or .Values.labelFamilies .Values.health.condition .Values.health.taintFailed (include "gpumuster.repairs" (list . "plan")) }}true{{ end }}
{{- end }}

{{- define "gpumuster.writes" -}}
{{ if and (include "gpumuster.runsController" .) (not .Values.dryRun) }}true{{ end }}
{{- end }}

{{/* A provider must not find a dry run, while the operator still serves it. */}}
{{- define "gpumuster.servesProvider" -}}
{{ if and (include "gpumuster.writes" .) (has "akash" .Values.labelFamilies) }}true{{ end }}
{{- end }}

{{- define "gpumuster.ownsNodeNamespace" -}}
{{ if and .Values.node.createNamespace (not (has (include "gpumuster.nodeNamespace" .) (list .Release.Namespace (include "gpumuster.serverNamespace" .)))) }}true{{ end }}
{{- end }}

{{/* From 1.30 on, a pod's token names its node and ValidatingAdmissionPolicy is served. */}}
{{- define "gpumuster.confinesDaemons" -}}
{{ if and .Values.admissionPolicy.enabled (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}true{{ end }}
{{- end }}

{{/* A selector cannot be changed, and Akash dictates the server's app.kubernetes.io labels, so it uses none of those. */}}
{{- define "gpumuster.serverSelector" -}}
gpumuster.dev/app: {{ include "gpumuster.name" . }}
{{- end }}

{{- define "gpumuster.nodeSelector" -}}
gpumuster.dev/app: {{ include "gpumuster.nodeName" . }}
{{- end }}

{{- define "gpumuster.labels" -}}
app.kubernetes.io/name: gpumuster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A provider finds the inventory by these. */}}
{{- define "gpumuster.akashLabels" -}}
app.kubernetes.io/name: inventory
app.kubernetes.io/instance: inventory-service
app.kubernetes.io/component: operator
app.kubernetes.io/part-of: provider
{{- end }}

{{/* Takes the chart's context, a name, and for a namespaced object its namespace. */}}
{{- define "gpumuster.metadata" -}}
metadata:
  name: {{ index . 1 }}
  {{- if gt (len .) 2 }}
  namespace: {{ index . 2 | quote }}
  {{- end }}
  labels:
    {{- include "gpumuster.labels" (first .) | nindent 4 }}
{{- end }}

{{/* Takes the chart's context, a name, a namespace, and values with the user's labels and annotations. */}}
{{- define "gpumuster.metadataWith" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ index . 2 | quote }}
  labels:
    {{- mergeOverwrite (include "gpumuster.labels" (first .) | fromYaml) ((last .).labels | default dict) | toYaml | nindent 4 }}
  {{- with (last .).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "gpumuster.image" -}}
{{- $repository := required "set image.repository to an image that you have built and pushed; see docs/install.md" .Values.image.repository -}}
{{- if .Values.image.digest -}}
{{ $repository }}@{{ .Values.image.digest }}
{{- else -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{ $repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end -}}
{{- end }}

{{- define "gpumuster.host" -}}
{{ eq .Values.bindAddress "::" | ternary "[::]" .Values.bindAddress }}
{{- end }}

{{/* Takes a map of flags, and lists those that have a value. Zero is one; false and the empty text are not. */}}
{{- define "gpumuster.flags" -}}
{{- range $flag, $value := . }}
{{- if kindIs "bool" $value }}
{{- if $value }}
- --{{ $flag }}
{{- end }}
{{- else if and (not (kindIs "invalid" $value)) (toString $value) }}
- {{ printf "--%s=%v" $flag $value | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "gpumuster.limitFlags" -}}
{{- include "gpumuster.flags" (dict
  "warn-temperature" .warnTemperature
  "expect-gpus" .expectGpus
  "expect-ib-ports" .expectIbPorts
  "expect-ib-rate" .expectIbRate) }}
{{- end }}

{{/* Takes the chart's context, and the values of the server or of the daemons. */}}
{{- define "gpumuster.placement" -}}
{{- $given := pick (last .) "priorityClassName" "nodeSelector" "tolerations" "affinity" -}}
{{- $secrets := list -}}
{{- range (first .).Values.image.pullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end -}}
enableServiceLinks: false
{{- range $key, $value := set $given "imagePullSecrets" $secrets }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a port and a scheme. Both programs outlast the API server's absence, so only /healthz may restart them. */}}
{{- define "gpumuster.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: {{ .port }}, scheme: {{ .scheme }}}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: {{ .port }}, scheme: {{ .scheme }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{/* Takes the chart's context, a role's name and namespace (empty for a ClusterRole), and server, node or metrics. */}}
{{- define "gpumuster.binding" -}}
{{- $chart := index . 0 }}
{{- $namespace := index . 2 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "gpumuster.metadata" (slice . 0 (empty $namespace | ternary 2 3)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ index . 1 }}}
subjects:
  - kind: ServiceAccount
    {{- if eq (last .) "node" }}
    name: {{ include "gpumuster.nodeName" $chart }}
    namespace: {{ include "gpumuster.nodeNamespace" $chart | quote }}
    {{- else }}
    name: {{ include "gpumuster.name" $chart }}{{ eq (last .) "metrics" | ternary "-metrics" "" }}
    namespace: {{ include "gpumuster.serverNamespace" $chart | quote }}
    {{- end }}
{{- end }}

{{/* Takes the same. Gives the binding, and the role up to its rules. */}}
{{- define "gpumuster.boundRole" -}}
{{ include "gpumuster.binding" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty (index . 2) | ternary "ClusterRole" "Role" }}
{{ include "gpumuster.metadata" (slice . 0 (empty (index . 2) | ternary 2 3)) }}
{{- end }}
