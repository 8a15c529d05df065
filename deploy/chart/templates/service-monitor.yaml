{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "gpumuster.name" . }}
{{- $nodeName := include "gpumuster.nodeName" . }}
{{- $nodeNamespace := include "gpumuster.nodeNamespace" . -}}
apiVersion: v1
kind: Service
{{ include "gpumuster.metadata" (list . $nodeName $nodeNamespace) }}
    {{- include "gpumuster.nodeSelector" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "gpumuster.nodeSelector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.node.port }}, targetPort: http}
{{- range $service, $namespace := dict $name .Release.Namespace $nodeName $nodeNamespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $service }}
  namespace: {{ quote $namespace }}
  labels:
    {{- mergeOverwrite (include "gpumuster.labels" $ | fromYaml) ($.Values.serviceMonitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {gpumuster.dev/app: {{ $service }}}
  endpoints:
    # The series' own node, namespace and pod are the ones that matter, not the target's.
    - {port: http, interval: {{ $.Values.serviceMonitor.interval }}, honorLabels: true}
{{- end }}
{{- end }}
