{{/* A duration in milliseconds, or nothing if it is none. Takes (list state text). */}}
{{- define "kafkaaggregator.milliseconds" -}}
{{- $text := lower (last .) -}}
{{- $number := regexFind `^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?` $text -}}
{{- $unitMs := get (first .).msOfUnit (trimPrefix $number $text | trim | default "s") -}}
{{- if and $number $unitMs }}{{ mulf (float64 $number) $unitMs | toJson }}{{ end -}}
{{- end -}}

{{/* Gives "yes" if the text passes a check of files/checks.json. Takes (list state text check). */}}
{{- define "kafkaaggregator.passes" -}}
{{- $text := index . 1 -}}
{{- $check := last . -}}
{{- $number := regexFind `(?i)^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$` $text -}}
{{- $kind := $check.number | default "" -}}
{{- if eq $kind "duration" }}{{ $number = include "kafkaaggregator.milliseconds" (list (first .) $text) }}{{ end -}}
{{- $value := float64 $number -}}
{{- $isWithin := or (not (hasKey $check "min")) (and (ge $value (float64 $check.min)) (le $value (float64 $check.max))) -}}
{{- if and $kind $number $isWithin (or (eq $kind "decimal") (eq $value (floor $value))) -}}
  yes
{{- else if $check.pattern -}}
  {{- if regexMatch (printf "(?i)^(?:%s)$" $check.pattern) $text }}yes{{ end -}}
{{- else if not $kind -}}
  yes
{{- end -}}
{{- end -}}

{{/* Takes (list state place value check). */}}
{{- define "kafkaaggregator.checkValue" -}}
{{- $state := first . -}}
{{- $place := index . 1 -}}
{{- $value := index . 2 -}}
{{- $check := last . -}}
{{- $collection := $check.collection | default "" -}}
{{- $allowed := $check.allowed | default "a value, or a list of values" -}}
{{- if and (kindIs "map" $value) (not (has $collection (list "map" "tree"))) -}}
  {{- include "kafkaaggregator.refuse" (list $state $place (printf "It can't hold nested values. Put a value that begins with { in 'single quotes'. Allowed: %s." $allowed)) -}}
{{- else if and (kindIs "slice" $value) (not $collection) -}}
  {{- include "kafkaaggregator.refuse" (list $state $place (printf "It takes one value, not a list. Allowed: %s." $allowed)) -}}
{{- else if or $check.pattern $check.number -}}
  {{- if kindIs "slice" $value }}{{ $value = without $value nil }}{{ end -}}
  {{- $text := include "kafkaaggregator.text" $value -}}
  {{- $wrong := list -}}
  {{- range $item := ternary (regexSplit `[,\r\n]` $text -1) (list $text) (eq $collection "list") -}}
    {{- if and (trim $item) (not (include "kafkaaggregator.passes" (list $state (trim $item) $check))) -}}
      {{- /* An address may hold a password. */ -}}
      {{- $wrong = append $wrong (ternary "Its value" (trim $item | quote) (regexMatch `[@?:]` $text)) -}}
    {{- end -}}
  {{- end -}}
  {{- with $wrong -}}
    {{- include "kafkaaggregator.refuse" (list $state $place (printf "%s is wrong. Allowed: %s." (first .) $allowed)) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
