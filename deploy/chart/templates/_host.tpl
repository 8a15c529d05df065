{{/*
The parts of the host that the daemon reads, as a YAML map from path to hostPath type. A pod does not start if a path
is missing and cannot be made, so only those are made whose parent is writable on every distribution that lacks them.
*/}}
{{- define "gpumuster.hostPaths" -}}
{{- $node := .Values.node }}
{{- $paths := dict
  "/sys" "Directory"
  "/sys/fs/cgroup" "Directory"
  "/proc" "Directory"
  "/dev" "Directory"
  "/usr" "Directory"
  "/lib" "DirectoryOrCreate"
  "/boot" "DirectoryOrCreate"
  "/etc/os-release" "File"
  "/etc/kubernetes/node-feature-discovery" "DirectoryOrCreate"
  (clean (print $node.kubeletDir "/pod-resources")) "DirectoryOrCreate"
  (clean (print $node.kubeletDir "/device-plugins")) "DirectoryOrCreate" }}
{{- if $node.driverContainer }}
{{- $_ := set $paths "/run/nvidia" "DirectoryOrCreate" }}
{{- end }}
{{- if or (contains "-gke" .Capabilities.KubeVersion.Version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}
{{- $_ := set $paths "/home/kubernetes/bin/nvidia" "DirectoryOrCreate" }}
{{- end }}
{{- range $node.extraHostPaths }}
{{- if not (hasKey $paths (clean .)) }}{{ $_ := set $paths (clean .) "DirectoryOrCreate" }}{{ end }}
{{- end }}
{{- toYaml $paths }}
{{- end }}

{{/* Takes a path. The hash tells apart those that differ only in what a name cannot hold. */}}
{{- define "gpumuster.hostVolume" -}}
{{ regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trunc 48 | trimSuffix "-" | printf "host%s" }}-{{ sha256sum . | trunc 6 }}
{{- end }}
