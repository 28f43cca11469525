services:
  referee:
    build: .
    # Reaps the children that bots leave behind.
    init: true
    environment:
      REFEREE_DEMO: ${REFEREE_DEMO:-false}
      REFEREE_STORE: /data/referee.db
      REFEREE_RETAIN:
      REFEREE_API_KEYS: ${REFEREE_API_KEYS:-}
      # Lets the server start without keys, since the port below is on loopback. Keys that are given still apply.
      REFEREE_NO_AUTH: "true"
    volumes:
      - store:/data
    ports:
      # Before publishing on any other address, remove REFEREE_NO_AUTH and give keys.
      - "127.0.0.1:50051:50051"
    # Must stay a few seconds longer than the server's --shutdown-grace.
    stop_grace_period: 15s

volumes:
  store:
