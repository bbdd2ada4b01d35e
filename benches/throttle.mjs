// How much of a provider's allowance the service uses on default settings.
//   node benches/throttle.mjs BINARY [--runs 2000] [--at-once 50] [--latency-ms 500] [--retry-after SECONDS]
// The simulated model answers 429 while `--at-once` calls are in flight.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import http from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

const option = (value) => ({ type: 'string', default: value });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: option('2000'), 'at-once': option('50'), 'latency-ms': option('500'), 'retry-after': option('') },
});
const [runs, atOnce, latencyMs] = ['runs', 'at-once', 'latency-ms'].map((name) => Number(values[name]));

let [inFlight, refused, lastAnswer] = [0, 0, 0];
const model = http.createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  await json(request);
  if (inFlight >= atOnce) {
    refused++;
    response.writeHead(429, values['retry-after'] ? { 'retry-after': values['retry-after'] } : {});
    return response.end('{"error": {"code": "rate_limit_exceeded"}}');
  }
  inFlight++;
  await sleep(latencyMs);
  inFlight--;
  lastAnswer = performance.now();
  response.end('{"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}');
});
await once(model.listen({ host: '127.0.0.1', port: 0, backlog: 8192 }), 'listening');

const folder = mkdtempSync(join(tmpdir(), 'agent-loops-throttle-'));
const service = spawn(positionals[0], ['serve'], {
  stdio: ['ignore', 'ignore', 'pipe'],
  env: {
    PATH: process.env.PATH,
    PORT: '0',
    AGENT_LOOPS_DATA_DIR: folder,
    AGENT_LOOPS_MODEL: 'openai/sim',
    OPENAI_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
  },
});
const url = await new Promise((resolve, reject) => {
  let log = '';
  service.on('exit', () => reject(new Error(log)));
  service.stderr.on('data', (text) => {
    log += text;
    const found = /listening on (http:\/\/[\w.:]+)/.exec(log);
    if (found) resolve(found[1]);
  });
});

const agent = new http.Agent({ keepAlive: true, maxSockets: 64 });
async function call(method, path, body) {
  const request = http.request(url + path, { method, agent, headers: { 'content-type': 'application/json' } });
  const [response] = await once(request.end(body), 'response');
  return json(response);
}

try {
  const started = performance.now();
  const submitted = await Promise.all(Array.from({ length: runs }, () => call('POST', '/runs', '{"task": "Hi"}')));
  const ended = await Promise.all(submitted.map((run) => call('GET', `/runs/${run.id}?wait=60`)));
  const succeeded = ended.filter((run) => run.status === 'succeeded').length;
  const seconds = (lastAnswer - started) / 1000;
  const share = (succeeded * latencyMs) / 1000 / atOnce / seconds;
  console.log(JSON.stringify({ ...values, succeeded, refused, seconds: seconds.toFixed(1), share: share.toFixed(2) }));
  process.exitCode = succeeded === runs ? 0 : 1;
} finally {
  agent.destroy();
  service.kill();
  await once(service, 'exit');
  model.close();
  rmSync(folder, { recursive: true });
}
