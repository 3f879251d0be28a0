{{/* A Kubernetes quantity in whole MiB, or 0 for none. */}}
{{- define "kafkaaggregator.mebibytes" -}}
{{- $text := include "kafkaaggregator.text" (. | default 0) -}}
{{- $unit := regexFind "[a-zA-Z]*$" $text -}}
{{- $bytes := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- if not (hasKey $bytes $unit) }}{{ fail (printf "%s is no amount of memory. Write it like 768Mi or 2Gi." $text) }}{{ end -}}
{{- divf (mulf (trimSuffix $unit $text) (get $bytes $unit)) 1048576 | floor | int -}}
{{- end -}}

{{/*
How a worker's memory is divided, as JSON in MiB. A worker needs about 200 MiB beyond max_buffer_mb, and 0.25 MiB a topic.
Samples lie outside the V8 heap, but windows and groups lie in it, so the heap must be able to take the whole buffer.
*/}}
{{- define "kafkaaggregator.memory" -}}
{{- $resources := .Values.resources | default dict -}}
{{- $limit := include "kafkaaggregator.mebibytes" (get ($resources.limits | default dict) "memory") | int -}}
{{- $request := include "kafkaaggregator.mebibytes" (get ($resources.requests | default dict) "memory") | int -}}
{{- $given := include "kafkaaggregator.setting" (list . "max_buffer_mb") -}}
{{- $buffer := $given | default "512" | float64 | ceil | int -}}
{{- if lt $buffer 1 }}{{ fail (printf "max_buffer_mb is %q. It must be a number of MiB, without a unit." $given) }}{{ end -}}
{{- $reserve := add 200 (div (add (.Values.topicsPerWorker | default 0 | int) 3) 4) -}}
{{- $isLowered := and (gt $limit 0) (lt $limit (add $buffer $reserve)) -}}
{{- if and $isLowered $given -}}
  {{- fail (printf "resources.limits.memory is %dMi, but max_buffer_mb %d needs %dMi. Raise the limit or lower max_buffer_mb." $limit $buffer (add $buffer $reserve)) -}}
{{- end -}}
{{- if $isLowered }}{{ $buffer = max 16 (sub $limit $reserve) }}{{ end -}}
{{- $bound := add $buffer 200 (div (add (.Values.topicsPerWorker | default 3000 | int) 3) 4) -}}
{{- $usual := max $request (add $buffer (max 256 $reserve)) -}}
{{- $total := $limit | default (max $usual $bound) -}}
{{- toJson (dict "buffer" $buffer "isLowered" $isLowered "limit" $limit "request" $usual "total" $total "heap" (max 64 (sub $total 64))) -}}
{{- end -}}

{{/*
Takes (list $ default-requests default-limits). A default request is added only where there is no limit either:
it might exceed the limit, and Kubernetes takes the limit for a missing request anyway.
*/}}
{{- define "kafkaaggregator.resources" -}}
{{- $resources := deepCopy ((first .).Values.resources | default dict) -}}
{{- $requests := $resources.requests | default dict -}}
{{- range $name, $amount := index . 1 -}}
  {{- if not (or (hasKey $requests $name) (hasKey ($resources.limits | default dict) $name)) -}}
    {{- $_ := set $requests $name $amount -}}
  {{- end -}}
{{- end -}}
{{- if $requests }}{{ $_ := set $resources "requests" $requests }}{{ end -}}
{{- $limits := merge ($resources.limits | default dict) (last . | default dict) -}}
{{- if $limits }}{{ $_ := set $resources "limits" $limits }}{{ end -}}
{{- toYaml $resources -}}
{{- end -}}
