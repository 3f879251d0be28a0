{{- with .Values.autoscaling -}}
{{- if .enabled -}}
{{- $shards := include "kafkaaggregator.setting" (list $ "shards") | default "16" | int -}}
{{- if gt (int .maxReplicas) $shards -}}
  {{- fail (printf "autoscaling.maxReplicas is %d, but only %d workers can share the work (the setting shards)." (int .maxReplicas) $shards) -}}
{{- end -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "kafkaaggregator.metadata" (list $ dict) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "kafkaaggregator.fullname" $ | quote }}
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: AverageValue, averageValue: {{ include "kafkaaggregator.text" .targetCpu | quote }} }
  {{- /* A worker that takes a topic over reads its open windows again. That burst must not cause more scaling. */}}
  behavior:
    scaleUp: { stabilizationWindowSeconds: 120 }
    scaleDown: { stabilizationWindowSeconds: 600 }
{{- end -}}
{{- end }}
