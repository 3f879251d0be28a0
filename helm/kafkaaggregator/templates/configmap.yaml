{{- with include "kafkaaggregator.config" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kafkaaggregator.metadata" (list $ dict) | nindent 2 }}
data:
  {{- toYaml (dict "config.yaml" .) | nindent 2 }}
{{- end }}
