{{/* A value as a setting's text. toJson writes 1000000 where printing a float gives 1e+06. */}}
{{- define "kafkaaggregator.text" -}}
{{- if kindIs "string" . -}}
  {{- . -}}
{{- else if and (kindIs "slice" .) (not (kindIs "map" (first (append . nil)))) -}}
  {{- range $index, $item := . }}{{ if $index }},{{ end }}{{ include "kafkaaggregator.text" $item }}{{ end -}}
{{- else -}}
  {{- toJson . -}}
{{- end -}}
{{- end -}}

{{/* Strimzi's conventions, in the shape of the values env and secrets. */}}
{{- define "kafkaaggregator.strimzi" -}}
{{- $env := dict -}}
{{- $secrets := dict -}}
{{- with .Values.strimzi -}}
  {{- if and .user (not .cluster) }}{{ fail "strimzi.user needs strimzi.cluster." }}{{ end -}}
  {{- if .cluster -}}
    {{- $protocol := ternary "SSL" "PLAINTEXT" .tls -}}
    {{- $_ := set $env "broker" (printf "%s-kafka-bootstrap:%d" .cluster (int .port)) -}}
    {{- if .tls -}}
      {{- $_ = set $secrets "kafka_ssl_ca" (dict "name" (printf "%s-cluster-ca-cert" .cluster) "key" "ca.crt") -}}
    {{- end -}}
    {{- if and .user (eq .authentication "tls") -}}
      {{- if not .tls }}{{ fail "strimzi.authentication tls needs strimzi.tls: true." }}{{ end -}}
      {{- $_ = set $secrets "kafka_ssl_certificate" (dict "name" .user "key" "user.crt") -}}
      {{- $_ = set $secrets "kafka_ssl_key" (dict "name" .user "key" "user.key") -}}
    {{- else if .user -}}
      {{- $protocol = printf "SASL_%s" $protocol -}}
      {{- $_ = set $env "kafka_sasl_mechanism" "SCRAM-SHA-512" -}}
      {{- $_ = set $env "kafka_sasl_username" .user -}}
      {{- $_ = set $secrets "kafka_sasl_password" (dict "name" .user "key" "password") -}}
    {{- end -}}
    {{- $_ = set $env "kafka_security_protocol" $protocol -}}
  {{- end -}}
{{- end -}}
{{- toJson (dict "env" $env "secrets" $secrets) -}}
{{- end -}}

{{/*
Every setting of a container, as JSON: texts under env, and references under secrets.
Takes (list $ overrides). Each setting is in only one of the two.
*/}}
{{- define "kafkaaggregator.settings" -}}
{{- $root := first . -}}
{{- $settings := include "kafkaaggregator.strimzi" $root | fromJson -}}
{{- $_ := set $settings.env "http_host" "0.0.0.0" -}}
{{- range $given := list $root.Values.env (last .) -}}
  {{- range $key, $value := omit ($given | default dict) "rules" "overrides" -}}
    {{- if not (kindIs "invalid" $value) -}}
      {{- $_ = unset $settings.secrets (trimSuffix "_file" $key) -}}
      {{- $text := include "kafkaaggregator.text" $value -}}
      {{- /* Without a space, the sizes 1 and 5 would look like a decimal. */ -}}
      {{- if and (eq $key "window_size") (kindIs "slice" $value) }}{{ $text = replace "," ", " $text }}{{ end -}}
      {{- $_ = set $settings.env $key $text -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $key, $reference := $root.Values.secrets -}}
  {{- $env := $root.Values.env | default dict -}}
  {{- if or (get $env $key) (get $env (printf "%s_file" $key)) -}}
    {{- fail (printf "%s is under both env and secrets. Give only one of them." $key) -}}
  {{- end -}}
  {{- $_ = unset $settings.env $key -}}
  {{- $_ = set $settings.secrets $key $reference -}}
{{- end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* The text of one of the workers' settings, from env or else the config file. Takes (list $ key). */}}
{{- define "kafkaaggregator.setting" -}}
{{- $inEnv := get (include "kafkaaggregator.settings" (list (first .) dict) | fromJson).env (last .) | trim -}}
{{- $inEnv | default (get (include "kafkaaggregator.configTop" (first .) | fromJson) (last .) | include "kafkaaggregator.text" | trim) -}}
{{- end -}}

{{- define "kafkaaggregator.httpPort" -}}
{{- $port := include "kafkaaggregator.setting" (list . "http_port") | default "8080" | int -}}
{{- if lt $port 1 }}{{ fail "http_port must be a port number above 0, since the probes have to find it." }}{{ end -}}
{{- $port -}}
{{- end -}}
