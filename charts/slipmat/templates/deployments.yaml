{{- range $name, $process := include "slipmat.processes" . | fromYaml }}
{{- $values := get $.Values.services $name | default (get $.Values.workers $name) }}
{{- $music := ternary $.Values.music list (hasKey $process "music") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "slipmat.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if le (int $values.maxReplicas) (int $values.replicas) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "slipmat.selector" (list $ $name) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slipmat.selector" (list $ $name) | nindent 8 }}
      annotations: {{ merge (dict) $.Values.podAnnotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464") | toJson }}
    spec:
      {{- include "slipmat.pod" (list $ $music) | nindent 6 }}
      # Enough to finish the commands in hand and to hand running stages back.
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "slipmat.selector" (list $ $name) | nindent 14 }}
      containers:
        - name: {{ $name }}
          {{- include "slipmat.container" (list $ $process.image) | nindent 10 }}
          args: [run, {{ $name }}]
          env:
            {{- include "slipmat.secret" (list $ "SLIPMAT_BROKER_URL" "broker-url") | nindent 12 }}
            {{- if has "postgres" $process.servers }}
            {{- include "slipmat.secret" (list $ "SLIPMAT_POSTGRES_URL" (print $process.image "-postgres-url")) | nindent 12 }}
            - {name: SLIPMAT_POSTGRES_CONNECTIONS, value: {{ include "slipmat.connections" $ | quote }}}
            {{- end }}
            {{- if has "mongodb" $process.servers }}
            {{- include "slipmat.secret" (list $ "SLIPMAT_MONGODB_URL" "mongodb-url") | nindent 12 }}
            {{- end }}
            {{- if has "qdrant" $process.servers }}
            {{- include "slipmat.secret" (list $ "SLIPMAT_QDRANT_URL" "qdrant-url") | nindent 12 }}
            {{- include "slipmat.secret" (list $ "SLIPMAT_QDRANT_API_KEY" "qdrant-api-key") | nindent 12 }}
            {{- end }}
            {{- if has "oidc" $process.servers }}
            {{- include "slipmat.secret" (list $ "SLIPMAT_OIDC_CLIENT_SECRET" "oidc-client-secret") | nindent 12 }}
            - {name: SLIPMAT_OIDC_ISSUER, value: {{ quote $.Values.oidc.issuer }}}
            - {name: SLIPMAT_OIDC_INTERNAL_ISSUER, value: {{ quote $.Values.oidc.internalIssuer }}}
            - {name: SLIPMAT_OIDC_CLIENT_ID, value: {{ quote $.Values.oidc.clientId }}}
            - {name: SLIPMAT_PUBLIC_URL, value: {{ quote $.Values.publicUrl }}}
            {{- end }}
            {{- if and $music (eq $name "library") }}
            - name: SLIPMAT_ALLOWED_ROOTS
              value: "{{ range $number, $volume := $music }}{{ if $number }}:{{ end }}{{ $volume.path }}{{ end }}"
            {{- end }}
            - {name: SLIPMAT_WORKERS, value: {{ $values.slots | default 1 | quote }}}
            {{- range $setting, $value := $.Values.settings }}
            - {name: {{ $setting }}, value: {{ quote $value }}}
            {{- end }}
          ports:
            - {name: health, containerPort: 9464}
            {{- if eq $name "gateway" }}
            - {name: http, containerPort: 8765}
          lifecycle:
            # Requests keep arriving until every proxy has heard that the pod is going.
            preStop: {sleep: {seconds: 5}}
            {{- end }}
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 20, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: media, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- range $number, $volume := $music }}
            - name: music-{{ $number }}
              mountPath: {{ quote $volume.path }}
              readOnly: {{ or (dig "readOnly" true $volume) (ne $process.music "write") }}
            {{- end }}
      volumes:
        - name: media
          persistentVolumeClaim:
            claimName: {{ $.Values.media.existingClaim | default (include "slipmat.name" (list $ "media")) | quote }}
        - {name: tmp, emptyDir: {}}
        {{- range $number, $volume := $music }}
        - name: music-{{ $number }}
          persistentVolumeClaim: {claimName: {{ quote $volume.claim }}, readOnly: {{ or (dig "readOnly" true $volume) (ne $process.music "write") }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "slipmat.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "slipmat.selector" (list $ $name) | nindent 6 }}
{{- end }}
