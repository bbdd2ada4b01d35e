// The systems measured. `worker` marks what w4 kills; w4all kills every process listed (never Postgres).
import { randomBytes } from 'node:crypto';
import { jsonClient } from './client.mjs';
import { CACHE, PEERS, PORT, STATE, local } from './places.mjs';
import { until } from './processes.mjs';

const API_KEY = randomBytes(24).toString('hex');
const node = (script) => [process.execPath, '--max-old-space-size=8192', `${PEERS}/${script}`];
const dbos = (mode) => ({ postgres: true, processes: [{ name: 'app', worker: true, argv: node('dbos.mjs'), env: { DBOS_MODE: mode }, port: PORT.app }] });

export const TARGETS = {
  // As in production: an API key is checked, and the model's name is one that has a price.
  'agent-loops': {
    postgres: true,
    headers: { authorization: `Bearer ${API_KEY}` },
    processes: [{
      name: 'app', worker: true, port: PORT.app, argv: [process.env.AGENT_LOOPS_BIN, 'serve'],
      env: {
        AGENT_LOOPS_API_KEY: API_KEY,
        AGENT_LOOPS_CONCURRENCY: process.env.AGENT_LOOPS_CONCURRENCY ?? '10000',
        AGENT_LOOPS_DATA_DIR: `${STATE}/agent-loops`,
        AGENT_LOOPS_MODEL: 'openai/gpt-5-mini',
      },
    }],
  },
  langgraph: {
    postgres: true,
    processes: [{
      name: 'app', worker: true, port: PORT.app, argv: [`${CACHE}/bench-python/bin/python`, `${PEERS}/langgraph_app.py`],
      env: { LANGSMITH_TRACING: 'false', LANGCHAIN_TRACING_V2: 'false', OTEL_SDK_DISABLED: 'true' },
    }],
  },
  'dbos-queue': dbos('queue'),
  'dbos-direct': dbos('direct'),
  restate: {
    privateNet: true,
    processes: [
      {
        name: 'restate', port: PORT.ingress,
        argv: [
          `${CACHE}/bench-npm/node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`, '--no-logo', '--listen-mode', 'tcp',
          '--base-dir', `${STATE}/restate`, '--node-name', 'bench', '--log-filter', 'warn', '--bind-ip', '127.0.0.1', '--advertised-host', '127.0.0.1',
          '--bind-address', `127.0.0.1:${PORT.fabric}`, '--advertised-address', local(PORT.fabric),
          '--default-num-partitions', process.env.PARTITIONS ?? '1',
        ],
        env: {
          RESTATE_DISABLE_TELEMETRY: 'true',
          RESTATE_INGRESS__BIND_ADDRESS: `127.0.0.1:${PORT.ingress}`,
          RESTATE_ADMIN__BIND_ADDRESS: `127.0.0.1:${PORT.admin}`,
          RESTATE_ADMIN__DISABLE_WEB_UI: 'true',
        },
      },
      { name: 'app', worker: true, argv: node('restate-worker.mjs'), env: { WORKER_PORT: PORT.worker, RESTATE_LOGGING: 'ERROR' }, port: PORT.worker },
      { name: 'facade', argv: node('restate-facade.mjs'), env: { INGRESS_URL: local(PORT.ingress) }, port: PORT.app },
    ],
    async prepare() {
      const [admin, ingress] = [jsonClient(local(PORT.admin)), jsonClient(local(PORT.ingress))];
      const status = (call) => call.then((res) => res.status, () => 599);
      await until('registration', async () => (await status(admin('POST', '/deployments', { uri: local(PORT.worker) }, 10_000))) < 300);
      await until('ingress', async () => (await status(ingress('POST', '/Reflect/ready/run', 'ready?', 20_000))) === 200, 30);
      admin.close();
      ingress.close();
    },
  },
};
