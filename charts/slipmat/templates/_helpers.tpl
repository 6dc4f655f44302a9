{{/* What each process runs from, which servers it uses, and how it mounts existing music. */}}
{{- define "slipmat.processes" -}}
gateway: {image: gateway, servers: [rabbitmq, postgres, mongodb, oidc], music: read}
library: {image: library, servers: [rabbitmq, postgres], music: write}
catalog: {image: catalog, servers: [rabbitmq, postgres]}
exchange: {image: exchange, servers: [rabbitmq, postgres], music: read}
analysis: {image: analysis, servers: [rabbitmq, postgres]}
indexer: {image: indexer, servers: [rabbitmq, postgres, qdrant]}
native: {image: analysis, servers: [rabbitmq], music: read}
neural: {image: analysis, servers: [rabbitmq], music: read}
index: {image: indexer, servers: [rabbitmq, postgres, qdrant]}
{{- end }}

{{/* Each pod's share of PostgreSQL's connections. A rollout adds one pod to each deployment. */}}
{{- define "slipmat.connections" -}}
{{- $pods := 0 }}
{{- range $name, $process := include "slipmat.processes" . | fromYaml }}
{{- if has "postgres" $process.servers }}
{{- $values := get $.Values.services $name | default (get $.Values.workers $name) }}
{{- $pods = add $pods 1 (max $values.replicas (int $values.maxReplicas)) }}
{{- end }}
{{- end }}
{{- if lt (int .Values.postgres.connections) (int (mul 4 $pods)) }}
{{- fail (printf "These replicas need %d connections. Raise PostgreSQL's max_connections, and postgres.connections." (mul 4 $pods)) }}
{{- end }}
{{- min 16 (div .Values.postgres.connections $pods) }}
{{- end }}

{{/* The templates below take (list $ NAME). */}}
{{- define "slipmat.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "slipmat.selector" -}}
app.kubernetes.io/name: slipmat
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "slipmat.metadata" -}}
name: {{ include "slipmat.name" . }}
labels:
  {{- include "slipmat.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "slipmat.container" -}}
{{- $root := first . -}}
image: {{ printf "%s%s:%s" $root.Values.image.prefix (last .) ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes (list $ VARIABLE KEY). */}}
{{- define "slipmat.secret" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ (first .).Values.existingSecret | quote }}, key: {{ last . }}}
{{- end }}

{{/* Takes (list $ MUSIC), with the music volumes that the pod mounts. */}}
{{- define "slipmat.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# A Service named slipmat would otherwise set SLIPMAT_PORT.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  {{- if last . }}
  supplementalGroups: {{ toJson $values.musicGroups }}
  {{- else }}
  # It hands every file of every volume to that group. So only pods without music use it, to open up the media volume.
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- end }}
