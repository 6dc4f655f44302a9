apiVersion: v1
kind: Service
metadata:
  {{- include "slipmat.metadata" (list . "gateway") | nindent 2 }}
spec:
  selector:
    {{- include "slipmat.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.publicUrl).hostname | quote }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "slipmat.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "slipmat.name" (list . "gateway") }}, port: {name: http}}
{{- end }}
