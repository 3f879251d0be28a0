{{/* The config file's text, or nothing. As every setting can go under env, so can rules and overrides. */}}
{{- define "kafkaaggregator.config" -}}
{{- $lists := dict -}}
{{- range $name := list "rules" "overrides" -}}
  {{- $underEnv := get ($.Values.env | default dict) $name -}}
  {{- if and (get $.Values $name) $underEnv }}{{ fail (printf "Give %s or env.%s, not both." $name $name) }}{{ end -}}
  {{- with get $.Values $name | default $underEnv }}{{ $_ := set $lists $name . }}{{ end -}}
{{- end -}}
{{- if include "kafkaaggregator.configTop" . | fromJson -}}
  {{- if $lists }}{{ fail "Give config, or rules and overrides, not both. Move them into the config file." }}{{ end -}}
  {{- .Values.config -}}
{{- else if $lists -}}
  {{- toYaml $lists }}{{ "\n" -}}
{{- end -}}
{{- end -}}

{{/* The value config as JSON, with its keys as they were written. */}}
{{- define "kafkaaggregator.configDocument" -}}
{{- $text := .Values.config | default "" | trimPrefix "\ufeff" | replace "\u00a0" " " -}}
{{- if contains "\x00" $text }}{{ fail "config: Helm can pass on only UTF-8. Save the file in that encoding." }}{{ end -}}
{{- if regexMatch `^[^\s:{#]+[./][^\s:]+$` $text -}}
  {{- fail (printf "config must be the file's text, not its name. Use --set-file config=%s" $text) -}}
{{- end -}}
{{- /* JSON has no infinity. */ -}}
{{- $document := regexReplaceAll `(?i)([\s\[,][+-]?)\.(inf|nan)\b` $text "${1}${2}" | fromYaml -}}
{{- with $document.Error -}}
  {{- if regexMatch `yaml: line \d+` . -}}
    {{- fail (printf "config is not valid YAML or JSON, near its %s." (regexFind `line \d+` .)) -}}
  {{- end -}}
  {{- fail "config must hold settings as key: value. kafkaaggregator plan --config FILE says what is wrong." -}}
{{- end -}}
{{- toJson ($document | default dict) -}}
{{- end -}}

{{/* A name as the worker compares it: window_size, Window-Size and windowSize are one. */}}
{{- define "kafkaaggregator.squeezed" -}}
{{- regexReplaceAll `[\s._-]` (lower .) "" -}}
{{- end -}}

{{/* What the top level of the value config sets, by key, as JSON. */}}
{{- define "kafkaaggregator.configTop" -}}
{{- $keyOfName := (.Files.Get "files/settings.json" | fromJson).keyOfName -}}
{{- $top := dict -}}
{{- range $name, $value := include "kafkaaggregator.configDocument" . | fromJson -}}
  {{- $plain := include "kafkaaggregator.squeezed" $name -}}
  {{- if or (eq $plain "excludedfieldnames") (not (has (toJson $value) (list "null" `""` "[]" "{}"))) -}}
    {{- $_ := set $top (get $keyOfName $plain | default $plain) $value -}}
  {{- end -}}
{{- end -}}
{{- toJson $top -}}
{{- end -}}

{{/* Of the file's settings that a worker reads only when it starts. It reloads the others. */}}
{{- define "kafkaaggregator.restartChecksum" -}}
{{- $top := include "kafkaaggregator.configTop" . | fromJson -}}
{{- $texts := dict -}}
{{- range $key := (.Files.Get "files/settings.json" | fromJson).needRestart -}}
  {{- if hasKey $top $key }}{{ $_ := set $texts $key (include "kafkaaggregator.text" (get $top $key)) }}{{ end -}}
{{- end -}}
{{- toJson $texts | sha256sum -}}
{{- end -}}
