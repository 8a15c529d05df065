{{- $name := include "gpumuster.nodeName" . }}
{{- $namespace := include "gpumuster.nodeNamespace" . }}
{{- $node := .Values.node }}
{{- $hostPaths := include "gpumuster.hostPaths" . | fromYaml -}}
# The daemons read this again when it changes.
apiVersion: v1
kind: ConfigMap
{{ include "gpumuster.metadata" (list . $name $namespace) }}
data:
  nfd-worker.conf: {{ .Values.nfd.workerConfig | toJson }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "gpumuster.metadata" (list . $name $namespace) }}
spec:
  selector:
    matchLabels:
      {{- include "gpumuster.nodeSelector" . | nindent 6 }}
  # A node keeps its labels while its daemon is away.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        {{- include "gpumuster.nodeSelector" . | nindent 8 }}
        {{- merge (include "gpumuster.labels" . | fromYaml) ($node.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $node.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    # There is no runtime class: the daemon must run before any driver does, and finds NVML among the host's files.
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpumuster.placement" (list . $node) | nindent 6 }}
      {{- if $node.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- if $node.hostPID }}
      hostPID: true
      {{- end }}
      containers:
        - name: gpumuster-node
          image: {{ include "gpumuster.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/gpumuster-node]
          args:
            {{- include "gpumuster.flags" (dict
              "host-root" "/host"
              "kubelet-dir" $node.kubeletDir
              "namespace" $namespace
              "http-address" (printf "%s:%d" (include "gpumuster.host" .) (int $node.port))
              "interval" $node.interval
              "repair" (and (include "gpumuster.writes" .) (include "gpumuster.repairs" (list . "reset")) (include "gpumuster.repairLevel" .))
              "compat-metrics" (has "dcgm" .Values.compatMetrics | ternary "dcgm" "")
              "nfd-config" (and .Values.nfd.workerConfig "/etc/gpumuster/nfd-worker.conf")) | trim | nindent 12 }}
            {{- with include "gpumuster.limitFlags" .Values.health }}
            {{- trim . | nindent 12 }}
            {{- end }}
            {{- with $node.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            # Where NVIDIA's runtime is the default, this keeps it from mounting a driver that may be replaced.
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
            {{- with $node.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ int $node.port }}}
          {{- include "gpumuster.probes" (dict "port" "http" "scheme" "HTTP") | nindent 10 }}
          resources:
            {{- toYaml $node.resources | nindent 12 }}
          # No capability opens the device cgroup to /dev/kmsg and the GPUs' files. The kubelet's socket is root's.
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            {{- range $path, $_ := $hostPaths }}
            - name: {{ include "gpumuster.hostVolume" $path }}
              mountPath: {{ print "/host" $path | quote }}
              readOnly: true
              {{- if eq $path "/run/nvidia" }}
              # Shows a driver container's root that is mounted later, and lets go of it. That rules out the recursion.
              mountPropagation: HostToContainer
              {{- else if semverCompare ">=1.31.0-0" $.Capabilities.KubeVersion.Version }}
              recursiveReadOnly: IfPossible
              {{- end }}
            {{- end }}
            - {name: config, mountPath: /etc/gpumuster, readOnly: true}
      volumes:
        {{- range $path, $type := $hostPaths }}
        - name: {{ include "gpumuster.hostVolume" $path }}
          hostPath: {path: {{ quote $path }}, type: {{ $type }}}
        {{- end }}
        - name: config
          configMap: {name: {{ $name }}}
---
# By this Prometheus finds the daemons.
apiVersion: v1
kind: Service
{{ include "gpumuster.metadata" (list . $name $namespace) }}
    {{- include "gpumuster.nodeSelector" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "gpumuster.nodeSelector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int $node.port }}, targetPort: http}
