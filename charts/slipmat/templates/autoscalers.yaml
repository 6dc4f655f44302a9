{{- range $stage, $values := .Values.workers }}
{{- if gt (int $values.maxReplicas) (int $values.replicas) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "slipmat.metadata" (list $ $stage) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "slipmat.name" (list $ $stage) }}}
  minReplicas: {{ max 1 $values.replicas }}
  maxReplicas: {{ $values.maxReplicas }}
  metrics:
    # The ledger's backlog, since fairness keeps the broker's queues short however much is waiting.
    - type: External
      external:
        metric:
          name: slipmat_stage_backlog
          selector: {matchLabels: {stage: {{ $stage }}}}
        target: {type: AverageValue, averageValue: {{ int $.Values.autoscaling.tracksPerPod | quote }}}
{{- end }}
{{- end }}
