# Set POSTGRES_PASSWORD and DOCKCAST_OPERATOR_KEY, then: docker compose --file docker/compose.yaml up --build
name: dockcast

x-password: &password ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}

x-server: &server
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    DATABASE_URL: postgres://dockcast@postgres/dockcast
    PGPASSWORD: *password
    DOCKCAST_OPERATOR_KEY: ${DOCKCAST_OPERATOR_KEY:?make one with openssl rand -hex 24}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - /tmp # large uploads wait here

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: dockcast
      POSTGRES_PASSWORD: *password
    healthcheck:
      # Over TCP, because the server that the image runs during its first setup answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dockcast]
      interval: 2s
      retries: 30
    restart: unless-stopped
    volumes:
      - database:/var/lib/postgresql/data

  api:
    <<: *server
    command: [serve, --role, api]
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *server
    command: [serve, --role, worker]

volumes:
  database:
