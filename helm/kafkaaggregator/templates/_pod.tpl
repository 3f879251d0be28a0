{{/* What the pods of the workers and of the example have in common. Takes (list $ has-rules). */}}
{{- define "kafkaaggregator.pod" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
automountServiceAccountToken: false
{{- /* A Service called http would set HTTP_PORT to tcp://... */}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ int $values.terminationGracePeriodSeconds }}
{{- with $values.podSecurityContext }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $name := list "imagePullSecrets" "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
  {{- with get $values $name }}
    {{- toYaml (dict $name .) | nindent 0 }}
  {{- end }}
{{- end }}
{{- $volumes := $values.extraVolumes | default list }}
{{- if last . }}
  {{- $volumes = append $volumes (dict "name" "config" "configMap" (dict "name" (include "kafkaaggregator.fullname" $root))) }}
{{- end }}
{{- with include "kafkaaggregator.secretFiles" $root | fromJsonArray }}
  {{- $volumes = append $volumes (dict "name" "secrets" "projected" (dict "defaultMode" 0440 "sources" .)) }}
{{- end }}
{{- with $volumes }}
volumes:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* The sources of the volume of secrets, as JSON. Files keep secrets out of the environment, and tokens fresh. */}}
{{- define "kafkaaggregator.secretFiles" -}}
{{- $known := .Files.Get "files/settings.json" | fromJson -}}
{{- $sources := list -}}
{{- range $key, $reference := (include "kafkaaggregator.settings" (list . dict) | fromJson).secrets -}}
  {{- if has $key $known.withFileForm -}}
    {{- $items := list (dict "key" $reference.key "path" $key) -}}
    {{- $sources = append $sources (dict "secret" (dict "name" $reference.name "items" $items)) -}}
  {{- end -}}
{{- end -}}
{{- toJson $sources -}}
{{- end -}}

{{/* Takes a dict of root, command, settings (overrides of env), variables (further ones), requests and hasRules. */}}
{{- define "kafkaaggregator.container" -}}
{{- $values := .root.Values -}}
{{- $known := .root.Files.Get "files/settings.json" | fromJson -}}
{{- $settings := include "kafkaaggregator.settings" (list .root .settings) | fromJson -}}
{{- $variables := deepCopy (.variables | default dict) -}}
{{- $mounts := $values.extraVolumeMounts | default list -}}
{{- range $key, $text := $settings.env -}}
  {{- /* Kubernetes expands $(NAME), and turns $$ into $. */ -}}
  {{- $escaped := ternary (replace "$" "$$" $text) $text (regexMatch "[$][$(]" $text) -}}
  {{- $_ := set $variables (get $known.variables $key | default (upper $key)) (dict "value" $escaped) -}}
{{- end -}}
{{- range $key, $reference := $settings.secrets -}}
  {{- $name := get $known.variables $key | default (upper $key) -}}
  {{- if has $key $known.withFileForm -}}
    {{- $_ := set $variables (printf "%s_FILE" $name) (dict "value" (printf "/etc/kafkaaggregator/secrets/%s" $key)) -}}
  {{- else -}}
    {{- $_ := set $variables $name (dict "valueFrom" (dict "secretKeyRef" $reference)) -}}
  {{- end -}}
{{- end -}}
{{- if include "kafkaaggregator.secretFiles" .root | fromJsonArray -}}
  {{- $mounts = append $mounts (dict "name" "secrets" "mountPath" "/etc/kafkaaggregator/secrets" "readOnly" true) -}}
{{- end -}}
{{- if .hasRules -}}
  {{- /* A variable, so that a command run with kubectl exec sees the rules too. */ -}}
  {{- $_ := set $variables "CONFIG_FILE" (dict "value" "/etc/kafkaaggregator/config/config.yaml") -}}
  {{- $mounts = append $mounts (dict "name" "config" "mountPath" "/etc/kafkaaggregator/config" "readOnly" true) -}}
{{- end -}}
{{- range $values.extraEnv }}{{ $_ := unset $variables .name }}{{ end -}}
{{- $env := list -}}
{{- range $name, $source := $variables }}{{ $env = append $env (set $source "name" $name) }}{{ end -}}
{{- $tag := include "kafkaaggregator.text" ($values.image.tag | default .root.Chart.AppVersion) -}}
name: {{ .command }}
image: {{ printf "%s:%s" $values.image.repository $tag | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
args: [{{ .command }}]
env:
  {{- concat $env ($values.extraEnv | default list) | toYaml | nindent 2 }}
resources:
  {{- include "kafkaaggregator.resources" (list .root .requests .limits) | nindent 2 }}
{{- with $values.securityContext }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $mounts }}
volumeMounts:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- /* So that kubectl describe shows which setting is wrong. */}}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}
