{{- /* What the schema cannot say. This renders nothing. */ -}}
{{- if and (has "akash" .Values.labelFamilies) .Values.akash.createService (ne .Release.Namespace "akash-services") }}
{{- fail "a provider looks for the inventory only in akash-services: install with --namespace akash-services, or set akash.createService=false" }}
{{- end }}

{{- if and (gt (int .Values.server.replicas) 1) (not .Values.labelFamilies) }}
{{- fail "without labelFamilies no leader is elected, and each replica would export the same accounts: leave server.replicas at 1" }}
{{- end }}

{{- if and .Values.catalog.url .Values.catalog.text }}
{{- fail "set catalog.url or catalog.text, and not both" }}
{{- end }}

{{- /* Helm creates what is in crds/ and never upgrades it. */ -}}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $wanted := $.Files.Get $path | fromYaml }}
{{- $installed := lookup $wanted.apiVersion $wanted.kind "" $wanted.metadata.name }}
{{- if and $installed (ne (toJson $installed.spec.versions) (toJson $wanted.spec.versions)) }}
{{- fail (printf "the CRD %s is another version's, and Helm does not upgrade CRDs: run 'helm show crds CHART | kubectl apply --server-side --force-conflicts -f -' first" $wanted.metadata.name) }}
{{- end }}
{{- end }}
