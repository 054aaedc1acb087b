# Set POSTGRES_PASSWORD (letters and digits) and, behind a TLS proxy, ORCHESTRATOR_PUBLIC_URL.
# The other variables are optional. Compose reads them from its environment, or from a file .env beside this one.
name: orchestrator

x-orchestrator: &orchestrator
  build:
    context: ../..
    dockerfile: examples/deploy/Dockerfile
  environment:
    DATABASE_URL: postgres://orchestrator:${POSTGRES_PASSWORD:?}@postgres/orchestrator
    CELERY_BROKER_URL: redis://redis/0
    ORCHESTRATOR_PUBLIC_URL: ${ORCHESTRATOR_PUBLIC_URL:-}
    ORCHESTRATOR_ALLOWED_HOSTS: ${ORCHESTRATOR_ALLOWED_HOSTS:-}
    ORCHESTRATOR_TIME_ZONE: ${ORCHESTRATOR_TIME_ZONE:-UTC}
    ORCHESTRATOR_SECRET_KEY: ${ORCHESTRATOR_SECRET_KEY:-}
    ORCHESTRATOR_ENCRYPTION_KEYS: ${ORCHESTRATOR_ENCRYPTION_KEYS:-}
    ORCHESTRATOR_S3_BUCKET: ${ORCHESTRATOR_S3_BUCKET:-}
    ORCHESTRATOR_S3_ENDPOINT: ${ORCHESTRATOR_S3_ENDPOINT:-}
    ORCHESTRATOR_S3_REGION: ${ORCHESTRATOR_S3_REGION:-}
    ORCHESTRATOR_S3_ACCESS_KEY: ${ORCHESTRATOR_S3_ACCESS_KEY:-}
    ORCHESTRATOR_S3_SECRET_KEY: ${ORCHESTRATOR_S3_SECRET_KEY:-}
    ORCHESTRATOR_EMAIL_URL: ${ORCHESTRATOR_EMAIL_URL:-}
    ORCHESTRATOR_EMAIL_FROM: ${ORCHESTRATOR_EMAIL_FROM:-}
    ORCHESTRATOR_WEBHOOK_NETWORKS: ${ORCHESTRATOR_WEBHOOK_NETWORKS:-}
    ORCHESTRATOR_METRICS_TOKEN: ${ORCHESTRATOR_METRICS_TOKEN:-}
    ORCHESTRATOR_HEARTBEAT_URL: ${ORCHESTRATOR_HEARTBEAT_URL:-}
    ORCHESTRATOR_OIDC_ISSUER: ${ORCHESTRATOR_OIDC_ISSUER:-}
    ORCHESTRATOR_OIDC_CLIENT_ID: ${ORCHESTRATOR_OIDC_CLIENT_ID:-}
    ORCHESTRATOR_OIDC_CLIENT_SECRET: ${ORCHESTRATOR_OIDC_CLIENT_SECRET:-}
    ORCHESTRATOR_OIDC_NAME: ${ORCHESTRATOR_OIDC_NAME:-}
    ORCHESTRATOR_OIDC_GROUPS_CLAIM: ${ORCHESTRATOR_OIDC_GROUPS_CLAIM:-}
    ORCHESTRATOR_OIDC_SCOPES: ${ORCHESTRATOR_OIDC_SCOPES:-}
    ORCHESTRATOR_PASSWORD_SIGN_IN: ${ORCHESTRATOR_PASSWORD_SIGN_IN:-}
    ORCHESTRATOR_SECOND_FACTOR: ${ORCHESTRATOR_SECOND_FACTOR:-}
    ORCHESTRATOR_ACCESS_CONTACT: ${ORCHESTRATOR_ACCESS_CONTACT:-}
    ORCHESTRATOR_LOG_FORMAT: ${ORCHESTRATOR_LOG_FORMAT:-json}
    ORCHESTRATOR_LOG_LEVEL: ${ORCHESTRATOR_LOG_LEVEL:-}
    ORCHESTRATOR_DATABASE_POOL: ${ORCHESTRATOR_DATABASE_POOL:-}
    ORCHESTRATOR_MAX_WAITING_ROBOTS: ${ORCHESTRATOR_MAX_WAITING_ROBOTS:-}
  volumes:
    - data:/data
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  web:
    <<: *orchestrator
    command: [web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *orchestrator
    command: [worker]

  beat:
    <<: *orchestrator
    command: [beat]
    deploy:
      replicas: 2

  migrate:
    <<: *orchestrator
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: orchestrator
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, orchestrator]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  data:
  postgres:
