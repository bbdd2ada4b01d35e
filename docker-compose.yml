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
      AGENT_LOOPS_CLIENT_TIMEOUT_SECONDS:
      AGENT_LOOPS_CONCURRENCY:
      AGENT_LOOPS_CONFIG:
      AGENT_LOOPS_DEFAULT:
      AGENT_LOOPS_LEASE_SECONDS:
      AGENT_LOOPS_LOG:
      AGENT_LOOPS_LOG_FORMAT:
      AGENT_LOOPS_MAX_QUEUED:
      AGENT_LOOPS_MAX_RETRIES:
      AGENT_LOOPS_MAX_STEPS:
      AGENT_LOOPS_METRICS_KEY:
      AGENT_LOOPS_MODEL:
      AGENT_LOOPS_ON_PLANNING_FAILURE:
      AGENT_LOOPS_OPENAI_PROTOCOL:
      AGENT_LOOPS_PROVIDER_RETRIES:
      AGENT_LOOPS_PROVIDER_TIMEOUT_SECONDS:
      AGENT_LOOPS_RATE_LIMIT:
      AGENT_LOOPS_RETENTION_DAYS:
      AGENT_LOOPS_SHUTDOWN_SECONDS:
      AGENT_LOOPS_SIGNING_SECRET:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      DEEPSEEK_API_KEY:
      DEEPSEEK_BASE_URL:
      GEMINI_API_KEY:
      GEMINI_BASE_URL:
      GROQ_API_KEY:
      GROQ_BASE_URL:
      MISTRAL_API_KEY:
      MISTRAL_BASE_URL:
      OLLAMA_API_KEY:
      OLLAMA_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      OPENROUTER_API_KEY:
      OPENROUTER_BASE_URL:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      OTEL_EXPORTER_OTLP_HEADERS:
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
      OTEL_RESOURCE_ATTRIBUTES:
      OTEL_SDK_DISABLED:
      OTEL_SERVICE_NAME:
      OTEL_TRACES_EXPORTER:
      OTEL_TRACES_SAMPLER:
      XAI_API_KEY:
      XAI_BASE_URL:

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
