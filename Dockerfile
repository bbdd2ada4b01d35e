FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --release --bin agent-loops \
    && cp target/release/agent-loops /usr/local/bin/

FROM debian:bookworm-slim
# Debian withdraws superseded versions, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin agent-loops
COPY --from=build /usr/local/bin/agent-loops /usr/local/bin/

# The user has no home, and so no private Postgres whose data would vanish with the container.
# The service needs DATABASE_URL, and AGENT_LOOPS_API_KEY to listen beyond loopback.
USER 10001
ENV AGENT_LOOPS_HOST=0.0.0.0 PORT=8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["sh", "-c", "curl --fail --silent --noproxy '*' http://127.0.0.1:$PORT/readyz"]
ENTRYPOINT ["agent-loops"]
CMD ["serve"]
