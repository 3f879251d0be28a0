{{/*
Fails with every fault of the settings that can be told without the worker's own parser. It must never refuse what a
worker accepts. The templates below share a dict with the generated tables and the faults found so far.
*/}}
{{- define "kafkaaggregator.check" -}}
{{- $known := .Files.Get "files/settings.json" | fromJson -}}
{{- $state := merge (dict "faults" list "keyOfName" $known.keyOfName) (.Files.Get "files/checks.json" | fromJson) -}}
{{- $env := .Values.env | default dict -}}
{{- $lists := dict -}}
{{- range $name := list "rules" "overrides" -}}
  {{- $_ := set $lists $name (dict "place" $name "entries" (get $.Values $name | default (get $env $name))) -}}
{{- end -}}
{{- $file := include "kafkaaggregator.configDocument" . | fromJson -}}
{{- if or (hasKey $file "env") (hasKey $file "image") (hasKey $file "replicaCount") -}}
  {{- fail "config holds values of this chart, not settings. Pass that file with --values." -}}
{{- end -}}
{{- range $name, $value := $file -}}
  {{- $plain := include "kafkaaggregator.squeezed" $name -}}
  {{- if hasKey $lists $plain -}}
    {{- if $value }}{{ $_ := set $lists $plain (dict "place" (printf "config: %s" $plain) "entries" $value) }}{{ end -}}
    {{- $_ := unset $file $name -}}
  {{- end -}}
{{- end -}}
{{- $lines := regexFindAll `(?m)^[\w-]+:` (.Values.config | default "") -1 -}}
{{- if ne (len $lines) (len (uniq $lines)) -}}
  {{- include "kafkaaggregator.refuse" (list $state "config" "A key of the top level is given twice.") -}}
{{- end -}}

{{- $top := deepCopy $state.defaults -}}
{{- include "kafkaaggregator.checkLayer" (list $state "config: " $file $top false) -}}
{{- include "kafkaaggregator.checkLayer" (list $state "env." (omit $env "rules" "overrides") $top false) -}}
{{- include "kafkaaggregator.checkLayer" (list $state "example.env." (.Values.example.env | default dict) dict false) -}}
{{- $merged := ternary list (list (list "The top level" $top)) (not (empty $lists.rules.entries)) -}}
{{- range $name, $list := $lists -}}
  {{- if kindIs "slice" $list.entries -}}
    {{- range $index, $entry := $list.entries -}}
      {{- $place := printf "%s[%d]" $list.place $index -}}
      {{- $texts := dict -}}
      {{- if kindIs "map" $entry -}}
        {{- include "kafkaaggregator.checkLayer" (list $state (printf "%s." $place) $entry $texts true) -}}
      {{- end -}}
      {{- if not $texts.topic_regex }}{{ include "kafkaaggregator.refuse" (list $state $place "It needs a topic_regex.") }}{{ end -}}
      {{- if eq $name "rules" }}{{ $merged = append $merged (list $place (merge $texts $top)) }}{{ end -}}
    {{- end -}}
  {{- else if $list.entries -}}
    {{- include "kafkaaggregator.refuse" (list $state $list.place "Allowed: a list, in which each entry begins with \"- topic_regex:\".") -}}
  {{- end -}}
{{- end -}}

{{- /* A setting from a Secret or from extraEnv may be what makes the others fit. */ -}}
{{- $isAllKnown := true -}}
{{- $hidden := keys (.Values.secrets | default dict) -}}
{{- range .Values.extraEnv }}{{ $hidden = append $hidden (lower (toString .name)) }}{{ end -}}
{{- range $hidden }}{{ if or (has . $state.perTopic) (eq . "config_file") }}{{ $isAllKnown = false }}{{ end }}{{ end -}}
{{- if and $isAllKnown (not $state.faults) -}}
  {{- range $merged }}{{ include "kafkaaggregator.checkRule" (prepend . $state) }}{{ end -}}
  {{- if not (or $state.faults $lists.overrides.entries) }}{{ include "kafkaaggregator.checkOutputs" (list $state $merged) }}{{ end -}}
{{- end -}}
{{- with $state.faults }}{{ fail (printf "The settings are wrong:\n  - %s" (join "\n  - " .)) }}{{ end -}}
{{- end -}}

{{/* Takes (list state place problem). */}}
{{- define "kafkaaggregator.refuse" -}}
{{- $_ := set (first .) "faults" (append (first .).faults (printf "%s: %s" (index . 1) (last .))) -}}
{{- end -}}

{{/* Checks some settings, and puts the text of each in texts. Takes (list state place settings texts is-entry). */}}
{{- define "kafkaaggregator.checkLayer" -}}
{{- $state := first . -}}
{{- $prefix := index . 1 -}}
{{- $texts := index . 3 -}}
{{- $isEntry := last . -}}
{{- range $name, $value := index . 2 -}}
  {{- $key := get $state.keyOfName (include "kafkaaggregator.squeezed" $name) -}}
  {{- /* A missing space may have joined a secret to the name. */ -}}
  {{- $place := print $prefix (regexFind `^[\w.-]*` $name) -}}
  {{- if not $key -}}
    {{- include "kafkaaggregator.refuse" (list $state $place "There is no such setting. docs/settings.md lists them.") -}}
  {{- else if and $isEntry (not (has $key $state.perTopic)) -}}
    {{- include "kafkaaggregator.refuse" (list $state $place "It applies to the whole worker, so it belongs at the top level.") -}}
  {{- else if not (has (toJson $value) (list "null" `""` "[]" "{}")) -}}
    {{- include "kafkaaggregator.checkValue" (list $state $place $value (get $state.settings $key)) -}}
    {{- if eq $key "fields" }}{{ include "kafkaaggregator.checkFields" (list $state $place $value) }}{{ end -}}
    {{- if and (eq $key "where") (kindIs "slice" $value) -}}
      {{- include "kafkaaggregator.refuse" (list $state $place "Allowed: a map, as in {quality: GOOD}.") -}}
    {{- end -}}
    {{- with include "kafkaaggregator.text" $value | trim }}{{ $_ := set $texts $key . }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes (list state place value). */}}
{{- define "kafkaaggregator.checkFields" -}}
{{- $state := first . -}}
{{- $prefix := index . 1 -}}
{{- if kindIs "map" (last .) -}}
  {{- include "kafkaaggregator.refuse" (list $state $prefix "It must be a list: begin each entry with \"- match:\".") -}}
{{- end -}}
{{- range $index, $entry := ternary (last .) list (kindIs "slice" (last .)) -}}
  {{- $place := printf "%s[%d]" $prefix $index -}}
  {{- $given := dict -}}
  {{- range $name, $value := ternary $entry dict (kindIs "map" $entry) -}}
    {{- $_ := set $given (include "kafkaaggregator.squeezed" $name) $value -}}
  {{- end -}}
  {{- if not (hasKey $given "match") }}{{ include "kafkaaggregator.refuse" (list $state $place "It needs a match.") }}{{ end -}}
  {{- $kind := $given.kind | default "gauge" | toString | lower | trim -}}
  {{- $operations := get $state.operationsOfKind $kind -}}
  {{- range $name, $value := $given -}}
    {{- $check := get $state.fieldKeys $name -}}
    {{- if not $check -}}
      {{- include "kafkaaggregator.refuse" (list $state (printf "%s.%s" $place $name) (printf "There is no such key. Allowed: %s." $state.settings.fields.allowed)) -}}
    {{- else if and $operations (not (has $kind ($check.kinds | default (list $kind)))) -}}
      {{- include "kafkaaggregator.refuse" (list $state (printf "%s.%s" $place $check.key) (printf "It has no meaning for kind %s." $kind)) -}}
    {{- else -}}
      {{- $own := ternary ($operations | default $check) $check (eq $name "operations") -}}
      {{- include "kafkaaggregator.checkValue" (list $state (printf "%s.%s" $place $check.key) $value $own) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Refuses two outputs of the same topics under one name. Takes (list state places-with-rules). */}}
{{- define "kafkaaggregator.checkOutputs" -}}
{{- $state := first . -}}
{{- $writers := dict -}}
{{- range last . -}}
  {{- $place := first . -}}
  {{- $rule := last . -}}
  {{- range regexFindAll `[^,\s][^,\n]*` $rule.window_size -1 -}}
    {{- $size := include "kafkaaggregator.milliseconds" (list $state (trim .)) | default . -}}
    {{- $output := toJson (list $rule.topic_regex $rule.excluded_topics (replace "{window_size}" $size $rule.topic_rename_format)) -}}
    {{- with get $writers $output -}}
      {{- include "kafkaaggregator.refuse" (list $state $place (printf "It would write to the same topics as %s. Give them different sizes, and put {window_size} in topic_rename_format." (ternary "another of its sizes" . (eq . $place)))) -}}
    {{- end -}}
    {{- $_ := set $writers $output $place -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* The checks across the settings of one rule, with the top level's filled in. Takes (list state place texts). */}}
{{- define "kafkaaggregator.checkRule" -}}
{{- $state := first . -}}
{{- $place := index . 1 -}}
{{- $rule := last . -}}
{{- $format := $rule.topic_rename_format -}}
{{- $sizes := regexFindAll `[^,\s][^,\n]*` $rule.window_size -1 -}}
{{- if and (gt (len $sizes) 1) (not (contains "{window_size}" $format)) -}}
  {{- include "kafkaaggregator.refuse" (list $state $place (printf "window_size has %d sizes (%s), which would write to one topic. Put {window_size} in topic_rename_format." (len $sizes) $rule.window_size)) -}}
{{- end -}}
{{- if not (regexMatch `^([\w.-]|\{[^{}]*\})+$` $format) -}}
  {{- include "kafkaaggregator.refuse" (list $state $place (printf "topic_rename_format %q can hold only placeholders, letters, digits, dots, hyphens and underscores." $format)) -}}
{{- end -}}
{{- range regexFindAll `\{[^{}]*\}` $format -1 -}}
  {{- if not (or (has . (list "{source_topic_name}" "{window_size}")) (contains (printf "<%s>" (trimAll "{}" .)) $rule.topic_regex)) -}}
    {{- include "kafkaaggregator.refuse" (list $state $place (printf "%s in topic_rename_format is no placeholder. Allowed: {source_topic_name}, {window_size}, and named groups of topic_regex." .)) -}}
  {{- end -}}
{{- end -}}
{{- $stepMs := include "kafkaaggregator.milliseconds" (list $state ($rule.window_step | default "")) | float64 | int64 -}}
{{- range $size := ternary $sizes list (gt $stepMs 0) -}}
  {{- if mod (include "kafkaaggregator.milliseconds" (list $state (trim $size)) | float64 | int64) $stepMs -}}
    {{- include "kafkaaggregator.refuse" (list $state $place (printf "window_step %s must divide window_size %s." $rule.window_step $size)) -}}
  {{- end -}}
{{- end -}}
{{- if and (gt (float64 $rule.max_concurrency) 1.0) (not (regexMatch `(?i)\$(key|partition)` ($rule.group_by | default ""))) -}}
  {{- include "kafkaaggregator.refuse" (list $state $place "With max_concurrency above 1, group_by must hold $key or $partition.") -}}
{{- end -}}
{{- end -}}
