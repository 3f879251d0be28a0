{{- $config := include "kafkaaggregator.config" . -}}
{{- $memory := include "kafkaaggregator.memory" . | fromJson -}}
{{- include "kafkaaggregator.check" . -}}
{{- $container := dict "root" . "command" "worker" "hasRules" $config -}}
{{- $_ := set $container "settings" (ternary (dict "max_buffer_mb" $memory.buffer) dict $memory.isLowered) -}}
{{- $_ = set $container "variables" (dict "NODE_OPTIONS" (dict "value" (printf "--max-old-space-size=%d" (int $memory.heap)))) -}}
{{- $_ = set $container "requests" (dict "cpu" "250m" "memory" (printf "%dMi" (int $memory.request))) -}}
{{- $_ = set $container "limits" (dict "memory" (printf "%dMi" (int $memory.total))) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kafkaaggregator.metadata" (list . dict) | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicaCount }}
  {{- end }}
  {{- /* With a wrong setting the new pod never gets ready, and the old ones keep working. */}}
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      {{- include "kafkaaggregator.selector" (list . "worker") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kafkaaggregator.labels" (list . "worker" .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "kafkaaggregator.restartChecksum" .)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "kafkaaggregator.pod" (list . $config) | nindent 6 }}
      containers:
        - {{ include "kafkaaggregator.container" $container | indent 10 | trim }}
          ports:
            - name: http
              containerPort: {{ include "kafkaaggregator.httpPort" . }}
          {{- range $probe := list "startupProbe" "livenessProbe" "readinessProbe" }}
            {{- with get $.Values $probe }}
              {{- toYaml (dict $probe .) | nindent 10 }}
            {{- end }}
          {{- end }}
