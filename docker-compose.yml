# Set DOXA_TOKEN and DOXA_SECRET, each from `openssl rand -hex 24`, then:
#   docker compose up --build --detach --scale worker=8
name: doxa

x-service: &service
  build: .
  restart: unless-stopped
  init: true
  user: doxa
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  DOXA_SECRET: ${DOXA_SECRET:?set it to the output of openssl rand -hex 24}
  DOXA_REDIS_URL: redis://:${DOXA_SECRET:?}@redis:6379/0
  DOXA_EMBEDDING_URL: http://embedding:8001
  DOXA_MODELS_URL: http://models:8002
  DOXA_STORE_URL: /data/store
  DOXA_HOME: /data/home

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
      DOXA_CORS_ORIGINS: ${DOXA_CORS_ORIGINS:-}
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

  redis:
    <<: *service
    command: [python, -m, doxa.server.stack.redis_server]
    environment:
      <<: *environment
      DOXA_BIND: 0.0.0.0:6379
    volumes: [redis:/data/home]
    healthcheck:
      <<: *health
      test: [CMD, python, -m, doxa.server.stack.health, redis]

volumes:
  store:
  redis:
  spaces:
  cache:
