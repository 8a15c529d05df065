{{- /* What the schema cannot say. This renders nothing. */ -}}
{{- if not (hasKey .Values.node "driverContainer") }}
{{- fail "--reuse-values would keep an earlier chart's defaults, with which this one writes to Nodes: use --reset-then-reuse-values" }}
{{- end }}

{{- if and (has "akash" .Values.labelFamilies) .Values.akash.createService (ne (include "gpumuster.serverNamespace" .) "akash-services") }}
{{- fail "a provider looks for the inventory only in akash-services: set server.namespace=akash-services, or akash.createService=false" }}
{{- end }}

{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "gpumuster.name" .) }}
{{- $home := dig "metadata" "annotations" "meta.helm.sh/release-namespace" .Release.Namespace $role }}
{{- if ne $home .Release.Namespace }}
{{- fail (printf "gpumuster is installed in the namespace %s already: upgrade that release, with --namespace %s; server.namespace moves its server" $home $home) }}
{{- end }}

{{- if and (gt (int .Values.server.replicas) 1) (not (include "gpumuster.runsController" .)) }}
{{- fail "without labelFamilies, health.condition or health.taintFailed no leader is elected, and each replica would export the same accounts: leave server.replicas at 1" }}
{{- end }}

{{- if and .Values.server.tlsSecret (has "akash" .Values.labelFamilies) }}
{{- fail "Akash's clients speak plain HTTP to the server's port, so server.tlsSecret cannot go with the akash family: put TLS on a proxy instead" }}
{{- end }}

{{- if and (include "gpumuster.repairs" (list . "reset")) (not .Values.node.hostPID) }}
{{- fail "a reset and a reboot are run on the host, which takes node.hostPID: set it, or lower repair.level to drain" }}
{{- end }}
{{- if and (.Values.repair).job (ne (toString (fromYaml .Values.repair.job).kind) "Job") }}
{{- fail "repair.job must be the text of one Job: pass its file with --set-file" }}
{{- end }}
{{- $pods := clean (print .Values.node.kubeletDir "/pods") }}
{{- range .Values.node.extraHostPaths }}
{{- if or (eq (clean .) "/") (hasPrefix (print (clean .) "/") (print $pods "/")) (hasPrefix (print $pods "/") (clean .)) }}
{{- fail (printf "node.extraHostPaths: %s would show the daemons other pods' volumes, which are in %s" . $pods) }}
{{- end }}
{{- end }}

{{- if and .Values.catalog.url .Values.catalog.text }}
{{- fail "set catalog.url or catalog.text, and not both" }}
{{- end }}

{{- /* Helm creates what is in crds/ and never upgrades it. */ -}}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $wanted := $.Files.Get $path | fromYaml }}
{{- $installed := lookup $wanted.apiVersion $wanted.kind "" $wanted.metadata.name }}
{{- if and $role (not $installed) (include "gpumuster.repairs" (list $ "plan")) }}
{{- fail (printf "repair needs the CRD %s, and an upgrade does not install it: run 'helm show crds CHART | kubectl apply --server-side --force-conflicts -f -' first" $wanted.metadata.name) }}
{{- end }}
{{- if and $installed (ne (toJson $installed.spec.versions) (toJson $wanted.spec.versions)) }}
{{- fail (printf "the CRD %s is another version's, and Helm does not upgrade CRDs: run 'helm show crds CHART | kubectl apply --server-side --force-conflicts -f -' first" $wanted.metadata.name) }}
{{- end }}
{{- end }}
