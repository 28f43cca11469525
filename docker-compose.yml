# One referee and two connected bots; see docs/reference/containers.md.
services:
  referee:
    image: referee
    # The image is built here, and is in no registry.
    pull_policy: never
    build:
      context: .
      # Each comes from the environment, or else has the Dockerfile's default.
      args: [BUILD_IMAGE, RUNTIME_IMAGE, PROFILE]
    # Reaps the children that bots leave behind.
    init: true
    environment:
      REFEREE_DEMO: ${REFEREE_DEMO:-true}
      REFEREE_STORE: /data/referee.db
      REFEREE_RETAIN:
      REFEREE_API_KEYS: ${REFEREE_API_KEYS:-}
      # Lets the server start without keys, since the ports below are on loopback. Keys that are given still apply.
      REFEREE_NO_AUTH: "true"
    volumes:
      - store:/data
    ports:
      # Before publishing on any other address, remove REFEREE_NO_AUTH and give keys.
      - "127.0.0.1:${REFEREE_GRPC_PORT:-50051}:50051"
      - "127.0.0.1:${REFEREE_WEB_PORT:-8000}:8000"
    # The image's check, more often: the bots wait for it.
    healthcheck:
      interval: 2s
    # Must stay a few seconds longer than the server's --shutdown-grace.
    stop_grace_period: 15s

  alice: &connected-bot
    image: referee
    pull_policy: never
    init: true
    command: [connect, --name, alice, --, referee, bot, minimax]
    environment:
      REFEREE_SERVER: http://referee:50051
      REFEREE_BOT_SECRET: ${REFEREE_BOT_SECRET:-for-loopback-only}
      REFEREE_API_KEY:
    # The image's check is for a server.
    healthcheck:
      disable: true
    depends_on:
      referee:
        condition: service_healthy

  bob:
    <<: *connected-bot
    command: [connect, --name, bob, --, referee, bot, random]

volumes:
  store:
