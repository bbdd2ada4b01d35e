# The service and its Postgres. Put the two secrets in .env first:
#
#   printf 'POSTGRES_PASSWORD=%s\nAGENT_LOOPS_API_KEY=%s\n' \
#     "$(openssl rand -hex 24)" "$(openssl rand -hex 24)" >> .env
#   OPENAI_API_KEY=... docker compose up --build
services:
  agent-loops:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      postgres:
        condition: service_healthy
    ports:
      - 127.0.0.1:${PORT:-8080}:8080
    environment:
      DATABASE_URL: postgres://agent_loops@postgres/agent_loops
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a random secret}
      AGENT_LOOPS_API_KEY: ${AGENT_LOOPS_API_KEY:?set it to a random secret}
      # These are passed on when they are set.
      AGENT_LOOPS_ALLOWED_HOSTS:
      AGENT_LOOPS_CONCURRENCY:
      AGENT_LOOPS_DEFAULT:
      AGENT_LOOPS_MAX_RETRIES:
      AGENT_LOOPS_MAX_STEPS:
      AGENT_LOOPS_MODEL:
      AGENT_LOOPS_ON_PLANNING_FAILURE:
      AGENT_LOOPS_OPENAI_PROTOCOL:
      AGENT_LOOPS_SIGNING_SECRET:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      GEMINI_API_KEY:
      GEMINI_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: agent_loops
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a random secret}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first-time set-up answers on the socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agent_loops]
      interval: 2s
      retries: 30

volumes:
  postgres:
