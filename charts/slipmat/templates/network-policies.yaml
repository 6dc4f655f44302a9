{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $processes := set (include "slipmat.processes" . | fromYaml) "schemas" (dict "servers" (list "postgres")) }}
{{- range $name, $process := $processes }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "slipmat.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "slipmat.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- if eq $name "gateway" }}
    - {from: {{ toJson $policy.gatewayFrom }}, ports: [{port: http}]}
    {{- end }}
    {{- with $policy.metricsFrom }}
    - {from: {{ toJson . }}, ports: [{port: health}]}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $process.servers }}
    {{- $server := get $policy.servers . }}
    - to: {{ toJson $server.to }}
      ports:
        {{- range $server.ports }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}
