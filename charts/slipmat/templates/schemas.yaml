{{- if .Values.schemas.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "slipmat.metadata" (list . "schemas") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  template:
    metadata:
      labels:
        {{- include "slipmat.selector" (list . "schemas") | nindent 8 }}
    spec:
      {{- include "slipmat.pod" (list . list) | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: schemas
          {{- include "slipmat.container" (list . "catalog") | nindent 10 }}
          args: [run, schemas]
          env:
            {{- include "slipmat.secret" (list . "SLIPMAT_POSTGRES_URL" "admin-postgres-url") | nindent 12 }}
            {{- range $name, $_ := .Values.services }}
            {{- include "slipmat.secret" (list $ (printf "SLIPMAT_%s_POSTGRES_URL" (upper $name)) (print $name "-postgres-url")) | nindent 12 }}
            {{- end }}
          resources: {{ toJson .Values.schemas.resources }}
{{- end }}
