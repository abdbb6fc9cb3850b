# Prefect on PostgreSQL, an S3 server, a Dask cluster and a nightly run. See docs/deployment.md.
#
#   ./make-env.sh && docker compose up --build --detach --wait

name: racecourse

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

# One image for all: the scheduler unpickles tasks, and workers must have the driver's versions.
x-racecourse: &racecourse
  <<: *service
  image: racecourse:local
  pull_policy: never
  cap_drop: [ALL]

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: racecourse
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?run make-env.sh}

x-client-settings: &client-settings
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_UI_URL: http://127.0.0.1:${PREFECT_PORT:-4200}
  PREFECT_API_AUTH_STRING: &login racecourse:${PREFECT_PASSWORD:?run make-env.sh}
  RACECOURSE_STORE: s3://racecourse/store

x-client: &client
  <<: *racecourse
  environment: *client-settings
  depends_on:
    prefect: { condition: service_healthy }
    scheduler: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }

x-studies: &studies
  type: bind
  source: ${STUDIES:-./studies}
  target: /studies
  bind: { create_host_path: false }

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

services:
  postgres:
    <<: *service
    image: postgres:17
    init: true
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-env.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    shm_size: 256mb
    healthcheck:
      <<: *health
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=prefect]

  prefect:
    <<: *racecourse
    # The other services use the image that this one builds.
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        AUTOML: ${AUTOML:-}
        UID: ${RACECOURSE_UID:-1000}
    command: [prefect, server, start, --host=0.0.0.0, --port=4200]
    environment:
      PREFECT_HOME: /var/lib/racecourse
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?run make-env.sh}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:${PREFECT_PORT:-4200}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/racecourse/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:${PREFECT_PORT:-4200}:4200"]
    volumes: ["prefect:/var/lib/racecourse"]
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/api/ready"]

  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    init: true
    command:
      - server
      - -dir=/data
      # Only the S3 gateway asks for a key, so the rest stays inside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *client
    restart: "no"
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('racecourse', exist_ok=True)"]
    depends_on:
      s3: { condition: service_healthy }

  # Its port is not published: a scheduler runs the code of whoever reaches it.
  scheduler:
    <<: *racecourse
    command: [dask, scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:8787"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8787/health"]

  # A worker exits when it loses its scheduler, so it needs no health check.
  worker:
    <<: *client
    command:
      - racecourse
      - worker
      - tcp://scheduler:8786
      - --cores=${WORKER_CORES:-1}
      - --memory=${WORKER_MEMORY:-4GB}
    deploy:
      replicas: ${WORKERS:-2}
    # With one host name and one folder, all workers book the host's CPUs and memory in one
    # ledger, and no two fits get the same CPU. Add no `cpus` or `mem_limit`: the ledger would
    # take one container's limit for the size of the host.
    hostname: workers
    volumes: ["bookings:/var/lib/racecourse"]

  nightly:
    <<: *client
    command:
      - racecourse
      - schedule
      - ${STUDY:-example.toml}
      - --cluster=tcp://scheduler:8786
      - --cron=${CRON:-0 2 * * *}
      - --timezone=${TIMEZONE:-UTC}
    environment:
      <<: *client-settings
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
    volumes:
      - { <<: *studies, read_only: true }
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

  # Any other command: docker compose run --rm racecourse runs
  racecourse:
    <<: *client
    profiles: [commands]
    restart: "no"
    entrypoint: [tini, --, racecourse]
    volumes: [*studies]

networks:
  database: { internal: true }

volumes:
  bookings:
  postgres:
  prefect:
  s3:
