{{- $name := include "gpumuster.name" . }}
{{- $serverNamespace := include "gpumuster.serverNamespace" . }}
{{- $values := .Values }}
{{- $writes := include "gpumuster.writes" . }}
{{- $servesProvider := include "gpumuster.servesProvider" . }}
{{- $replicas := kindIs "invalid" $values.server.replicas | ternary 2 (int $values.server.replicas) }}
{{- if not $writes }}{{ $replicas = min $replicas 1 }}{{ end -}}
# The server reads these again when they change.
apiVersion: v1
kind: ConfigMap
{{ include "gpumuster.metadata" (list . $name $serverNamespace) }}
data:
  akash.yaml: {{ $values.akash.config | toJson }}
  catalog.json: {{ $values.catalog.text | toJson }}
  nfd-master.conf: {{ $values.nfd.masterConfig | toJson }}
  prices.yaml: {{ $values.history.prices | toJson }}
  repair-job.yaml: {{ ($values.repair).job | default "" | toJson }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "gpumuster.metadata" (list . $name $serverNamespace) }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      {{- include "gpumuster.serverSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpumuster.serverSelector" . | nindent 8 }}
        {{- $labels := include (empty $servesProvider | ternary "gpumuster.labels" "gpumuster.akashLabels") . | fromYaml }}
        {{- merge $labels ($values.server.podLabels | default dict) | toYaml | nindent 8 }}
      {{- /* The Job is read only at the start. */}}
      {{- $annotations := deepCopy ($values.server.podAnnotations | default dict) }}
      {{- with ($values.repair).job }}{{ $_ := set $annotations "gpumuster.dev/repair-job" (sha256sum .) }}{{ end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpumuster.placement" (list . $values.server) | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "gpumuster.serverSelector" . | nindent 14 }}
      # The user is the image's, or the one that OpenShift assigns.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        # A provider outside the cluster forwards to the container operator-inventory, and its port grpc.
        - name: {{ empty $servesProvider | ternary "gpumuster" "operator-inventory" }}
          image: {{ include "gpumuster.image" . | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [/usr/bin/gpumuster]
          args:
            {{- if include "gpumuster.runsController" . }}
            - controller
            {{- if $values.labelFamilies }}
            {{- include "gpumuster.flags" (dict
              "labels" (join "," $values.labelFamilies)
              "nfd-config" (and $values.nfd.masterConfig "/etc/gpumuster/nfd-master.conf")
              "nfd-instance" $values.nfd.instance
              "enable-taints" $values.nfd.enableTaints
              "mig-strategy" $values.gfd.migStrategy
              "device-plugin-configmap" $values.gfd.devicePluginConfigMap) | trim | nindent 12 }}
            {{- end }}
            {{- with include "gpumuster.flags" (dict
              "dry-run" $values.dryRun
              "no-health-condition" (eq (toString $values.health.condition) "false")
              "taint-failed" $values.health.taintFailed) }}
            {{- trim . | nindent 12 }}
            {{- end }}
            {{- if include "gpumuster.repairs" (list . "plan") }}
            {{- include "gpumuster.flags" (dict
              "repair" $values.repair.level
              "repair-on-request" $values.repair.onRequest
              "repair-at-once" $values.repair.atOnce
              "repair-in-total" $values.repair.inTotal
              "repair-stop-at" $values.repair.stopAt
              "repair-evicts" (join "," $values.repair.evicts)
              "repair-drain-timeout" $values.repair.drainTimeout
              "repair-step-timeout" $values.repair.stepTimeout
              "repair-quiet-period" $values.repair.quietPeriod
              "repair-job" (and $values.repair.job "/etc/gpumuster/repair-job.yaml")) | trim | nindent 12 }}
            {{- end }}
            {{- else }}
            - serve
            {{- end }}
            {{- include "gpumuster.flags" (dict
              "namespace" $serverNamespace
              "http-address" (printf "%s:8080" (include "gpumuster.host" .))
              "grpc-address" (printf "%s:8081" (include "gpumuster.host" .))
              "tls-cert-file" (and $values.server.tlsSecret "/etc/gpumuster/tls.crt")
              "tls-private-key-file" (and $values.server.tlsSecret "/etc/gpumuster/tls.key")
              "require-token" $values.server.requireToken
              "public-metrics" $values.server.publicMetrics
              "compat-metrics" (join "," (without $values.compatMetrics "dcgm"))
              "akash-config" (and $values.akash.config "/etc/gpumuster/akash.yaml")
              "offer-uncatalogued" $values.akash.offerUncatalogued
              "catalog" (or $values.catalog.url (and $values.catalog.text "/etc/gpumuster/catalog.json"))
              "prices" (and $values.history.prices "/etc/gpumuster/prices.yaml")
              "history-labels" (join "," $values.history.labels)
              "max-withheld" $values.health.maxWithheldPercent
              "prometheus" $values.prometheus.url
              "prometheus-selector" $values.prometheus.selector
              "prometheus-token-file" (and $values.prometheus.tokenSecret "/etc/gpumuster/prometheus-token")
              "prometheus-ca" (and $values.prometheus.caConfigMap "/etc/gpumuster/prometheus-ca.crt")) | trim | nindent 12 }}
            {{- with include "gpumuster.limitFlags" $values.health }}
            {{- trim . | nindent 12 }}
            {{- end }}
            {{- with $values.server.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $values.server.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: rest, containerPort: 8080}
            - {name: grpc, containerPort: 8081}
          {{- include "gpumuster.probes" (dict "port" "rest" "scheme" (empty $values.server.tlsSecret | ternary "HTTP" "HTTPS")) | nindent 10 }}
          resources:
            {{- toYaml $values.server.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/gpumuster, readOnly: true}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              {{- with $values.server.tlsSecret }}
              - secret: {name: {{ quote . }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
              {{- end }}
              {{- with $values.prometheus.tokenSecret }}
              - secret: {name: {{ quote . }}, items: [{key: token, path: prometheus-token}]}
              {{- end }}
              {{- with $values.prometheus.caConfigMap }}
              - configMap: {name: {{ quote . }}, items: [{key: ca.crt, path: prometheus-ca.crt}]}
              {{- end }}
---
apiVersion: v1
kind: Service
{{ include "gpumuster.metadata" (list . $name $serverNamespace) }}
    {{- include "gpumuster.serverSelector" . | nindent 4 }}
spec:
  selector:
    {{- include "gpumuster.serverSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: rest}
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
# Its name gives every replica's address, for a Prometheus without the operator. One that is not ready has reasons to tell.
apiVersion: v1
kind: Service
{{ include "gpumuster.metadata" (list . (print $name "-replicas") $serverNamespace) }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "gpumuster.serverSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: rest}
{{- if and $servesProvider $values.akash.createService }}
---
apiVersion: v1
kind: Service
metadata:
  name: operator-inventory
  namespace: {{ $serverNamespace }}
  labels:
    {{- include "gpumuster.akashLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "gpumuster.serverSelector" . | nindent 4 }}
  ports:
    - {name: rest, port: 8080, targetPort: rest}
    - {name: grpc, port: 8081, targetPort: grpc}
{{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "gpumuster.metadata" (list . $name $serverNamespace) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "gpumuster.serverSelector" . | nindent 6 }}
{{- end }}
