{{- if not .Values.media.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "slipmat.metadata" (list . "media") | nindent 2 }}
  annotations:
    # It holds users' uploads, so uninstalling must not take it.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteMany]
  {{- with .Values.media.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.media.size }}}
{{- end }}
