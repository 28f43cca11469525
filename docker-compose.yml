services:
  referee:
    build: .
    # Reaps the children that bots leave behind.
    init: true
    environment:
      REFEREE_DEMO: ${REFEREE_DEMO:-false}
    ports:
      # Loopback only: anyone who reaches this port can create games.
      - "127.0.0.1:50051:50051"
    # Must stay a few seconds longer than the server's --shutdown-grace.
    stop_grace_period: 15s
