# From the repository's root: docker build --file docker/Dockerfile --tag dockcast .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path . --root /installed

FROM debian:bookworm-slim
# The certificates are for feeds and a database over TLS; curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home dockcast
COPY --from=build /installed/bin/dockcast /usr/local/bin/
USER 10001
ENV DOCKCAST_LISTEN=0.0.0.0:8080 DOCKCAST_LOG_FORMAT=json
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["dockcast"]
CMD ["serve"]
