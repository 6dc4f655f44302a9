image:
  # Each service's name is added: localhost/slipmat-gateway, and so on. Build them from the Dockerfile.
  prefix: localhost/slipmat-
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The Secret that holds your servers' addresses and credentials. docs/operations.md lists its keys.
existingSecret: slipmat

# The address that users open.
publicUrl: https://slipmat.example.com
oidc:
  issuer: https://keycloak.example.com/realms/slipmat
  # Where pods reach the issuer, if not where browsers do.
  internalIssuer: ""
  clientId: slipmat

# Further settings for every process, such as SLIPMAT_QUOTA_BYTES: "50000000000".
settings: {}

# Uploads, reports and exports. Every pod mounts it, so it must be ReadWriteMany.
media:
  existingClaim: ""
  storageClass: ""
  size: 100Gi

# Existing music. Administrators can register folders under these paths, and no others.
# It is mounted read-only, unless `readOnly: false` lets users delete and change their files.
#   - {claim: record-pool, path: /music}
music: []
# Pods run as user and group 10001. If the music is for some other group, add its number here.
musicGroups: []

postgres:
  # How many connections all pods together may open, counting the extra pods of a rollout. Each gets an equal share,
  # from 4 to 16. PostgreSQL allows 100 by default.
  connections: 90

schemas:
  # Creates a role and a schema for each service, before each install and upgrade.
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 256Mi}

# `slots` is how many files a pod reads or analyses at once.
services:
  gateway:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
      limits: {memory: 1Gi}
  library:
    replicas: 2
    slots: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
      limits: {memory: 1Gi}
  catalog:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
  exchange:
    replicas: 2
    slots: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
  analysis:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      # Carrying cues between versions starts librosa in a second process.
      limits: {memory: 1Gi}
  indexer:
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 512Mi}

# With `maxReplicas` above `replicas`, a stage scales to one pod for each `autoscaling.tracksPerPod` of its backlog.
workers:
  native:
    replicas: 1
    maxReplicas: 0
    slots: 2
    resources:
      requests: {cpu: "2", memory: 1Gi}
      limits: {memory: 3Gi}
  neural:
    replicas: 1
    maxReplicas: 0
    slots: 2
    resources:
      requests: {cpu: "2", memory: 1Gi}
      limits: {memory: 3Gi}
  index:
    replicas: 1
    maxReplicas: 0
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 512Mi}

autoscaling:
  # Needs an adapter that serves the Prometheus metric slipmat_stage_backlog as an external metric.
  tracksPerPod: 200

ingress:
  enabled: false
  className: ""
  # Other controllers ignore these. The gateway limits uploads itself, streams audio and events, and may take
  # minutes over a request about every track.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
  tlsSecret: ""

networkPolicy:
  enabled: true
  # Who may reach the gateway. Empty for anyone.
  gatewayFrom: []
  # Who may read /metrics. Empty for nobody; the kubelet's probes always get through.
  metricsFrom: []
  # A pod can reach only the ports of the servers that it uses. `to` narrows each to your servers' pods or addresses.
  servers:
    rabbitmq: {ports: [5672, 5671], to: []}
    postgres: {ports: [5432], to: []}
    mongodb: {ports: [27017], to: []}
    qdrant: {ports: [6333], to: []}
    oidc: {ports: [443, 8080, 8443], to: []}

podAnnotations: {}
nodeSelector: {}
tolerations: []
