# Set DOXA_TOKEN and DOXA_SECRET, each from `openssl rand -hex 24`, then:
#   docker compose up --build --detach --scale worker=8
name: doxa

x-confined: &confined
  restart: unless-stopped
  init: true
  # The Dockerfile's user, who owns the volumes. Valkey's image does not know its name.
  user: "10001:10001"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  build: .

x-environment: &environment
  DOXA_SECRET: ${DOXA_SECRET:?set it to the output of openssl rand -hex 24}
  DOXA_REDIS_URL: redis://:${DOXA_SECRET:?}@redis:6379/0
  DOXA_EMBEDDING_URL: http://embedding:8001
  DOXA_MODELS_URL: http://models:8002
  DOXA_HOME: /data/home
  DOXA_STORE_URL: ${DOXA_STORE_URL:-/data/store}
  # Each of these is passed on if the shell or .env sets it.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

x-health: &health
  interval: 10s
  timeout: 10s
  start_period: 60s
  test: [CMD, python, -m, doxa.server.stack.health, http]

services:
  gateway:
    <<: *service
    command: [python, -m, doxa_gateway]
    environment:
      <<: *environment
      DOXA_BIND: 0.0.0.0:8000
      DOXA_TOKEN: ${DOXA_TOKEN:?set it to the output of openssl rand -hex 24}
      DOXA_CORS_ORIGINS:
      DOXA_MAX_UNFINISHED_JOBS:
    # On loopback, for a TLS proxy on this machine to stand in front of.
    ports: ["127.0.0.1:8000:8000"]
    volumes: [store:/data/store, cache:/data/cache]
    healthcheck: *health
    depends_on:
      redis: {condition: service_healthy}

  embedding:
    <<: *service
    command: [python, -m, doxa_embedding]
    environment:
      <<: *environment
      DOXA_BIND: 0.0.0.0:8001
      DOXA_WORD2VEC_URL:
      HF_ENDPOINT:
    volumes: [spaces:/data/home, cache:/data/cache]
    healthcheck: *health

  models:
    <<: *service
    command: [python, -m, doxa_models]
    environment:
      <<: *environment
      DOXA_BIND: 0.0.0.0:8002
    volumes: [store:/data/store, cache:/data/cache]
    healthcheck: *health

  worker:
    <<: *service
    command: [doxa, worker]
    environment: *environment
    volumes: [store:/data/store, cache:/data/cache]
    stop_grace_period: 60s
    healthcheck:
      <<: *health
      test: [CMD, python, -m, doxa.server.stack.health, worker]
    depends_on:
      gateway: {condition: service_healthy}

  # Writes Valkey's configuration, with its password, into the volume, and ends.
  redis-config:
    <<: *service
    restart: "no"
    command: [python, -m, doxa.server.stack.redis_server]
    environment:
      DOXA_SECRET: ${DOXA_SECRET:?}
      DOXA_HOME: /data/home
      DOXA_BIND: 0.0.0.0:6379
    volumes: [redis:/data/home]

  redis:
    <<: *confined
    image: valkey/valkey:9.1
    command: [valkey-server, /data/home/redis/server.conf, --logfile, ""]
    working_dir: /data/home
    environment:
      REDISCLI_AUTH: ${DOXA_SECRET:?}
    volumes: [redis:/data/home]
    healthcheck:
      <<: *health
      test: [CMD, valkey-cli, -e, -u, "redis://127.0.0.1:6379", dbsize]
    depends_on:
      redis-config: {condition: service_completed_successfully}

volumes:
  store:
  redis:
  spaces:
  cache:
