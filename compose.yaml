# The whole cluster on one machine. Run deploy/make-env once, then `docker compose up`. Settings belong in .env.
# See docs/operations.md.
name: slipmat

x-environment: &environment
  SLIPMAT_BROKER_URL: amqp://slipmat:${RABBITMQ_PASSWORD:?run deploy/make-env}@rabbitmq:5672/

x-data: &data data:/data
x-reading-music: &reading-music [*data, "${SLIPMAT_MUSIC:-music}:/music:ro", /tmp]

x-process: &process
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s
  # /tmp is a volume, not memory: uploads pass through it.
  volumes: [*data, /tmp]
  depends_on: &servers
    schemas: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -I, -S, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz', timeout=3)"]
    interval: 10s
    timeout: 5s
    start_period: 2m

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  schemas:
    build: {context: ., args: {SERVICE: catalog}}
    command: [run, schemas]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SLIPMAT_POSTGRES_URL: postgresql://slipmat:${POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_LIBRARY_POSTGRES_URL: &library-database
        postgresql://slipmat_library:${LIBRARY_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_CATALOG_POSTGRES_URL: &catalog-database
        postgresql://slipmat_catalog:${CATALOG_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_EXCHANGE_POSTGRES_URL: &exchange-database
        postgresql://slipmat_exchange:${EXCHANGE_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_ANALYSIS_POSTGRES_URL: &analysis-database
        postgresql://slipmat_analysis:${ANALYSIS_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_INDEXER_POSTGRES_URL: &indexer-database
        postgresql://slipmat_indexer:${INDEXER_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat
      SLIPMAT_GATEWAY_POSTGRES_URL: &gateway-database
        postgresql://slipmat_gateway:${GATEWAY_POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/slipmat

  gateway:
    <<: *process
    build: {context: ., args: {SERVICE: gateway}}
    command: [run, gateway]
    ports: ["127.0.0.1:8765:8765"]
    volumes: *reading-music
    depends_on:
      <<: *servers
      mongodb: {condition: service_healthy}
      keycloak: {condition: service_healthy}
    environment:
      <<: *environment
      SLIPMAT_POSTGRES_URL: *gateway-database
      SLIPMAT_MONGODB_URL: mongodb://slipmat:${MONGODB_PASSWORD:?run deploy/make-env}@mongodb:27017/slipmat?authSource=admin
      SLIPMAT_PUBLIC_URL: &public-url ${SLIPMAT_PUBLIC_URL:-http://localhost:8765}
      SLIPMAT_OIDC_ISSUER: ${KEYCLOAK_URL:-http://localhost:8080}/realms/slipmat
      SLIPMAT_OIDC_INTERNAL_ISSUER: http://keycloak:8080/realms/slipmat
      SLIPMAT_OIDC_CLIENT_SECRET: &client-secret ${OIDC_CLIENT_SECRET:?run deploy/make-env}

  library:
    <<: *process
    build: {context: ., args: {SERVICE: library}}
    command: [run, library]
    # With SLIPMAT_MUSIC_ACCESS=rw, users can delete and change their files.
    volumes: [*data, "${SLIPMAT_MUSIC:-music}:/music:${SLIPMAT_MUSIC_ACCESS:-ro}", /tmp]
    environment:
      <<: *environment
      SLIPMAT_POSTGRES_URL: *library-database
      SLIPMAT_ALLOWED_ROOTS: /music
      SLIPMAT_QUOTA_BYTES: ${SLIPMAT_QUOTA_BYTES:-}

  catalog:
    <<: *process
    build: {context: ., args: {SERVICE: catalog}}
    command: [run, catalog]
    environment:
      <<: *environment
      SLIPMAT_POSTGRES_URL: *catalog-database

  exchange:
    <<: *process
    build: {context: ., args: {SERVICE: exchange}}
    command: [run, exchange]
    volumes: *reading-music
    environment:
      <<: *environment
      SLIPMAT_POSTGRES_URL: *exchange-database

  analysis:
    <<: *process
    build: &analysis-image {context: ., args: {SERVICE: analysis}}
    command: [run, analysis]
    environment:
      <<: *environment
      SLIPMAT_POSTGRES_URL: *analysis-database

  indexer:
    <<: *process
    build: &indexer-image {context: ., args: {SERVICE: indexer}}
    command: [run, indexer]
    depends_on: &servers-and-qdrant
      <<: *servers
      qdrant: {condition: service_healthy}
    environment: &indexer-environment
      <<: *environment
      SLIPMAT_POSTGRES_URL: *indexer-database
      SLIPMAT_QDRANT_URL: http://qdrant:6333
      SLIPMAT_QDRANT_API_KEY: &qdrant-key ${QDRANT_API_KEY:?run deploy/make-env}

  native:
    <<: *process
    build: *analysis-image
    command: [run, native]
    volumes: *reading-music
    environment: *environment

  neural:
    <<: *process
    build: *analysis-image
    command: [run, neural]
    volumes: *reading-music
    environment: *environment

  index:
    <<: *process
    build: *indexer-image
    command: [run, index]
    depends_on: *servers-and-qdrant
    environment: *indexer-environment

  rabbitmq:
    image: rabbitmq:4.1.4
    hostname: rabbitmq # its data is stored under its name
    restart: unless-stopped
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ./deploy/rabbitmq.conf:/etc/rabbitmq/conf.d/50-slipmat.conf:ro
    environment:
      RABBITMQ_DEFAULT_USER: slipmat
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *check
      # rabbitmq-diagnostics, run as root during the first start, could leave a cookie that the server cannot read.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"]

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/keycloak-database.sh:/docker-entrypoint-initdb.d/keycloak-database.sh:ro
    environment:
      POSTGRES_USER: slipmat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
      KEYCLOAK_POSTGRES_PASSWORD: &keycloak-database-password ${KEYCLOAK_POSTGRES_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, slipmat]

  mongodb:
    image: mongo:8.0.15
    restart: unless-stopped
    volumes: ["mongodb:/data/db"]
    environment:
      # Without it, MongoDB 8 crashes on Linux 6.19 to 7.0.13 (SERVER-121912).
      GLIBC_TUNABLES: glibc.pthread.rseq=1
      MONGO_INITDB_ROOT_USERNAME: slipmat
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *check
      test: [CMD, mongosh, --quiet, --host, mongodb, --eval, "db.adminCommand('ping')"]

  qdrant:
    image: qdrant/qdrant:v1.21.0
    restart: unless-stopped
    volumes: ["qdrant:/qdrant/storage"]
    environment:
      QDRANT__SERVICE__API_KEY: *qdrant-key
      QDRANT__TELEMETRY_DISABLED: "true"
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"]

  keycloak:
    image: quay.io/keycloak/keycloak:26.4.0
    restart: unless-stopped
    command: [start, --import-realm]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/keycloak:/opt/keycloak/data/import:ro"]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      KC_HOSTNAME: ${KEYCLOAK_URL:-http://localhost:8080}
      KC_HTTP_ENABLED: "true"
      # Its port is on loopback, so only a proxy on this machine can send these headers.
      KC_PROXY_HEADERS: xforwarded
      KC_HEALTH_ENABLED: "true"
      KC_DB: postgres
      KC_DB_URL: jdbc:postgresql://postgres:5432/keycloak
      KC_DB_POOL_MAX_SIZE: "20"
      KC_DB_USERNAME: keycloak
      KC_DB_PASSWORD: *keycloak-database-password
      KC_BOOTSTRAP_ADMIN_USERNAME: admin
      KC_BOOTSTRAP_ADMIN_PASSWORD: ${KEYCLOAK_ADMIN_PASSWORD:?run deploy/make-env}
      SLIPMAT_PUBLIC_URL: *public-url
      SLIPMAT_OIDC_CLIENT_SECRET: *client-secret
      SLIPMAT_FIRST_PASSWORD: ${SLIPMAT_FIRST_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *check
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/9000 && printf 'GET /health/ready HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep 200

volumes:
  data:
  music:
  rabbitmq:
  postgres:
  mongodb:
  qdrant:
