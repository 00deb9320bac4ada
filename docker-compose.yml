# Needs POSTGRES_PASSWORD and REDIS_PASSWORD in .env: see docs/guide/deployment.md.
name: acinus

x-acinus: &acinus
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: acinus.env
      required: false
  environment:
    ACINUS_DATA: /data
    ACINUS_DATABASE_URL: postgresql://acinus:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/acinus
    ACINUS_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    ACINUS_LOG_LEVEL: INFO
  volumes:
    - data:/data
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *acinus
    command: [acinus, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *acinus
    command: [acinus, serve, --port, "8000", --workers, "0"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *acinus
    command: [acinus, worker, --workers, "2"]
    healthcheck:
      test: [CMD, acinus, worker, --check]
      interval: 60s
      timeout: 30s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: acinus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, acinus]
      interval: 5s

  # It only wakes workers, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  database:
