{{- define "kafkaaggregator.examplePod" -}}
{{- $container := dict "root" . "settings" .Values.example.env "requests" (dict "cpu" "100m" "memory" "192Mi") -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
{{- /* The config file may name the broker and the registry. */ -}}
{{- $hasFile := not (empty (include "kafkaaggregator.configTop" . | fromJson)) -}}
{{- if $hasFile -}}
  {{- $_ := set $container "hasRules" true -}}
  {{- $_ = set $annotations "checksum/config" (include "kafkaaggregator.restartChecksum" .) -}}
{{- end -}}
metadata:
  labels:
    {{- merge (include "kafkaaggregator.selector" (list . "example") | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- include "kafkaaggregator.pod" (list . $hasFile) | nindent 2 }}
  initContainers:
    - {{ include "kafkaaggregator.container" (set $container "command" "init-example") | indent 6 | trim }}
  containers:
    - {{ include "kafkaaggregator.container" (set $container "command" "produce") | indent 6 | trim }}
{{- end -}}

{{- if .Values.example.enabled -}}
{{- $pod := include "kafkaaggregator.examplePod" . -}}
{{- $name := printf "%s-example" (include "kafkaaggregator.fullname" . | trunc 46 | trimSuffix "-") -}}
{{- $settings := include "kafkaaggregator.settings" (list . .Values.example.env) | fromJson -}}
{{- $isEndless := lt (get $settings.env "max_messages" | default "10" | float64) 1.0 -}}
apiVersion: {{ ternary "apps/v1" "batch/v1" $isEndless }}
kind: {{ ternary "Deployment" "Job" $isEndless }}
metadata:
  {{- /* A Job's pod can't be changed, so a change makes a new Job. */}}
  name: {{ ternary $name (printf "%s-%s" $name (sha256sum $pod | trunc 8)) $isEndless | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kafkaaggregator.labels" (list . "example" dict) | nindent 4 }}
spec:
  {{- if $isEndless }}
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "kafkaaggregator.selector" (list . "example") | nindent 6 }}
  {{- end }}
  template:
    {{- $pod | nindent 4 }}
      restartPolicy: {{ ternary "Always" "OnFailure" $isEndless }}
{{- end }}
