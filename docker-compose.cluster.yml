# PostgreSQL, three nodes, a balancer and two connected bots; see docs/reference/containers.md.
x-referee: &referee
  image: referee
  # The image is built by node1, and is in no registry.
  pull_policy: never
  # Reaps the children that bots leave behind.
  init: true

x-node: &node
  <<: *referee
  volumes:
    - secret:/data
  # The image's check, more often: the balancer waits for it.
  healthcheck:
    interval: 2s
  # Must stay a few seconds longer than the server's --shutdown-grace.
  stop_grace_period: 15s
  depends_on:
    postgres:
      condition: service_healthy

x-node-environment: &node-environment
  REFEREE_DATABASE_URL: postgres://referee:${POSTGRES_PASSWORD:-for-loopback-only}@postgres/referee
  # The first node to start makes it.
  REFEREE_SECRET_FILE: /data/secret
  REFEREE_DEMO: ${REFEREE_DEMO:-true}
  REFEREE_LEASE:
  REFEREE_RESUME_GRACE:
  REFEREE_MAX_LAG:
  REFEREE_RETAIN:
  REFEREE_API_KEYS:
  # Lets a node start without keys, since the balancer's ports are on loopback. Keys that are given still apply.
  REFEREE_NO_AUTH: "true"

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    environment:
      POSTGRES_USER: referee
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-for-loopback-only}
      POSTGRES_DB: referee
      # The image's own place for its data changed with version 18.
      PGDATA: /database
    volumes:
      - database:/database
    networks: [database]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, referee]
      interval: 2s
      start_period: 60s

  node1:
    <<: *node
    build:
      context: .
      # Each comes from the environment, or else has the Dockerfile's default.
      args: [BUILD_IMAGE, RUNTIME_IMAGE, PROFILE]
    environment:
      <<: *node-environment
      REFEREE_ADVERTISE: http://node1-peer:50051
    networks: { front: {}, database: {}, peers: { aliases: [node1-peer] } }

  node2:
    <<: *node
    environment:
      <<: *node-environment
      REFEREE_ADVERTISE: http://node2-peer:50051
    networks: { front: {}, database: {}, peers: { aliases: [node2-peer] } }

  node3:
    <<: *node
    environment:
      <<: *node-environment
      REFEREE_ADVERTISE: http://node3-peer:50051
    networks: { front: {}, database: {}, peers: { aliases: [node3-peer] } }

  balancer:
    image: ${BALANCER_IMAGE:-haproxy:2.8}
    volumes:
      - ./.docker/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    networks: [front]
    ports:
      # Before publishing on any other address, remove REFEREE_NO_AUTH and give keys.
      - "127.0.0.1:${REFEREE_GRPC_PORT:-50051}:50051"
      - "127.0.0.1:${REFEREE_WEB_PORT:-8000}:8000"
    # The image's own signal waits for every stream to end, and a bot's never does.
    stop_signal: SIGTERM
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }
      node3: { condition: service_healthy }

  alice: &connected-bot
    <<: *referee
    command: [connect, --name, alice, --, referee, bot, minimax]
    environment:
      REFEREE_SERVER: http://balancer:50051
      REFEREE_BOT_SECRET: ${REFEREE_BOT_SECRET:-for-loopback-only}
      REFEREE_API_KEY:
    networks: [front]
    # The image's check is for a server.
    healthcheck:
      disable: true
    depends_on: [balancer]

  bob:
    <<: *connected-bot
    command: [connect, --name, bob, --, referee, bot, random]

# A node's peers and its database are each reached over one network alone, so either can be cut off by itself.
networks:
  front:
  peers:
    internal: true
  database:
    internal: true

volumes:
  database:
  secret:
