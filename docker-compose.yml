# Needs a .env file beside it: see docs/deployment.md.
x-headwater: &headwater
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://headwater:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/headwater
    REDIS_URL: redis://redis:6379/0
    HEADWATER_SECRET_KEY: ${HEADWATER_SECRET_KEY:?Set HEADWATER_SECRET_KEY in .env}
    # The port is open to this machine only, so whoever connects is its proxy, seen at an address that Docker chooses.
    HEADWATER_TRUSTED_PEERS: ${HEADWATER_TRUSTED_PEERS:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7}
  volumes:
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-checking: &checking
  interval: 30s
  timeout: 10s
  retries: 3
  start_period: 60s

services:
  migrate:
    <<: *headwater
    command: [headwater, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *headwater
    command: [headwater, serve, --only, web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *checking
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

  imports:
    <<: *headwater
    command: [headwater, serve, --only, imports]
    healthcheck:
      <<: *checking
      test: [CMD, headwater, health, workers]

  sends:
    <<: *headwater
    command: [headwater, serve, --only, sends]
    healthcheck:
      <<: *checking
      test: [CMD, headwater, health, senders]

  scheduler:
    <<: *headwater
    command: [headwater, serve, --only, scheduler]
    healthcheck:
      <<: *checking
      test: [CMD, headwater, health, scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    # Each `imports` container can use 50, and the others 50 together. This is enough for five of them.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: headwater
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image sets a new database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headwater]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing here needs to last: the scheduler queues again whatever is lost.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 20

volumes:
  data:
  postgres:
