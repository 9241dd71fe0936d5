# Temporal on PostgreSQL, its UI, an S3 store and Guardsmith's workers.
#
#   export ANTHROPIC_API_KEY=...      # or GUARDSMITH_OFFLINE=true
#   docker compose -f docker-compose.temporal.yml up --detach --build --scale trial=3
#
# Temporal and its UI ask for no password, so every port is published on loopback
# alone. deploy/README.md has the settings, and how to start a search.
name: guardsmith

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 2m

x-setup: &setup
  restart: on-failure:5
  entrypoint: [sh]
  volumes:
    - ./deploy/scripts:/scripts:ro

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: ${STORE_ACCESS_KEY:-guardsmith}
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET_KEY:-loopback-only}

x-worker-environment: &worker-environment
  <<: *store-keys
  TEMPORAL_ADDRESS: temporal:7233
  GUARDSMITH_STORE: s3://guardsmith/store?endpoint=http://store:8333

x-worker: &worker
  <<: *service
  build: .
  entrypoint: [guardsmith, worker, --workspace=/var/lib/guardsmith, --metrics-addr=0.0.0.0:9090, --drain=5m]
  # Longer than --drain, or the engine would kill trials that are about to finish.
  stop_grace_period: 6m
  environment: *worker-environment
  env_file:
    - path: deploy/worker.env
      required: false
    - deploy/from-shell.env
  depends_on:
    namespace:
      condition: service_completed_successfully
    bucket:
      condition: service_completed_successfully
  healthcheck:
    <<: *check
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:9090/healthz"]
  # Each replica has its own: it holds finished trials while the store is down.
  volumes:
    - /var/lib/guardsmith
  tmpfs:
    - /tmp:exec,mode=1777
  init: true
  read_only: true
  user: "10001:10001"
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true

# What a worker needs in order to make sandboxes. docs/security.md explains each.
x-sandboxing-worker: &sandboxing-worker
  <<: *worker
  mem_limit: ${WORKER_MEMORY:-8g}
  security_opt:
    - no-new-privileges:true
    - seccomp=./internal/trial/sandbox/worker-seccomp.json
    - apparmor=unconfined
    - systempaths=unconfined

services:
  postgres:
    <<: *service
    image: postgres:16.15
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &database-password ${DATABASE_PASSWORD:-loopback-only}
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      # Over TCP, which is closed while the image prepares a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  schema:
    <<: *setup
    image: &admin-tools temporalio/admin-tools:1.32.1
    command: [/scripts/schema.sh]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *database-password
    networks: [database]
    depends_on:
      postgres:
        condition: service_healthy

  temporal:
    <<: *service
    image: temporalio/server:1.32.1
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      # All of Temporal's services share this container, so a new address changes nothing.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    networks: [default, database]
    ports:
      - 127.0.0.1:${TEMPORAL_PORT:-7233}:7233
    volumes:
      - ./deploy/temporal.yaml:/etc/temporal/dynamic.yaml:ro
    depends_on:
      schema:
        condition: service_completed_successfully
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  namespace:
    <<: *setup
    image: *admin-tools
    command: [/scripts/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    depends_on:
      temporal:
        condition: service_healthy

  ui:
    <<: *service
    image: temporalio/ui:2.55.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
      # The UI is served over plain HTTP, where some browsers drop a secure cookie.
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports:
      - 127.0.0.1:${UI_PORT:-8233}:8080
    depends_on:
      temporal:
        condition: service_healthy
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]

  store:
    <<: *service
    image: &seaweedfs chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      # Only the S3 service checks keys, so the others stay inside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
    environment: *store-keys
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:${STORE_PORT:-8333}:8333
    volumes:
      - store:/data
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *setup
    image: *seaweedfs
    command: [/scripts/bucket.sh, guardsmith]
    network_mode: service:store
    depends_on:
      store:
        condition: service_healthy

  control:
    <<: *worker
    command: [--pool=control]
    mem_limit: 2g

  trial:
    <<: *sandboxing-worker
    command: ["--pool=trial=${TRIALS_PER_WORKER:-4}"]

  judge:
    <<: *sandboxing-worker
    command: [--pool=judge]

  refine:
    <<: *sandboxing-worker
    command: [--pool=refine]

networks:
  database:
    internal: true

volumes:
  postgres:
  store:
