// Measures each target under each workload, on fresh processes and storage. Run it through benches/run.
import fs from 'node:fs';
import { parseArgs } from 'node:util';
import { WORKLOADS, drive } from './driver.mjs';
import { LOGS, PORT, RESULTS, STATE, local } from './places.mjs';
import { DATABASE_URL, addHistory, copyDatabase, probePostgres, psql, startPostgres } from './postgres.mjs';
import { isOpen, start, stop, stopAll, until } from './processes.mjs';
import { summarize } from './summary.mjs';
import { TARGETS } from './targets.mjs';

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: {
    workloads: { type: 'string', default: 'w1,w2,w3big,w4' },
    repeat: { type: 'string', default: '1' },
    label: { type: 'string' },
    runs: { type: 'string' },
    'in-flight': { type: 'string' },
    'cap-seconds': { type: 'string' },
    'task-kb': { type: 'string' },
    'db-delay-ms': { type: 'string' },
  },
});
const number = (name) => (flags[name] === undefined ? undefined : Number(flags[name]));

const COMMON_ENV = {
  PORT: PORT.app,
  DATABASE_URL: flags['db-delay-ms'] ? DATABASE_URL.replace(`:${PORT.postgres}`, `:${PORT.delay}`) : DATABASE_URL,
  OPENAI_BASE_URL: `${local(PORT.sim)}/v1`,
  OPENAI_API_KEY: 'unused',
  NODE_ENV: 'production',
};

async function measureTarget(name, workload) {
  const target = TARGETS[name];
  if (target.privateNet && process.env.BENCH_PRIVATE_NET !== '1') throw new Error(`${name} needs the private network that benches/run sets up`);
  const sim = await start({ name: 'sim', argv: [process.execPath, `${import.meta.dirname}/sim.mjs`, '--port', String(PORT.sim)], port: PORT.sim });
  const running = target.postgres ? { postgres: await startPostgres() } : {};
  if (flags['db-delay-ms']) {
    const argv = [process.execPath, `${import.meta.dirname}/delay.mjs`, PORT.delay, PORT.postgres, flags['db-delay-ms']];
    await start({ name: 'delay', argv: argv.map(String), port: PORT.delay });
  }
  const launch = async (specs) => {
    for (const spec of specs) running[spec.name] = await start({ ...spec, env: { ...COMMON_ENV, ...spec.env }, name: `${name}-${spec.name}` });
  };
  await launch(target.processes);
  await target.prepare?.();
  return drive(workload, {
    url: local(PORT.app),
    headers: target.headers,
    simUrl: local(PORT.sim),
    measured: Object.fromEntries(Object.entries(running).map(([role, child]) => [role, child.pid])),
    excluded: { sim: sim.pid },
    probe: target.postgres ? probePostgres : undefined,
    // Plans cached while the tables were empty would otherwise be held against the target.
    afterWarmUp: target.postgres ? () => psql('bench', 'ANALYZE') : undefined,
    addHistory,
    async startTwin() {
      const [app] = target.processes;
      await launch([{ ...app, name: 'twin', port: PORT.worker, env: { ...app.env, PORT: PORT.worker, DATABASE_URL: copyDatabase() } }]);
      return { url: local(PORT.worker), headers: target.headers };
    },
    async crash() {
      const victims = target.processes.filter((spec) => spec.worker || workload === 'w4all');
      await Promise.all(victims.map((spec) => stop(running[spec.name])));
      for (const spec of victims) await until(`port ${spec.port} to close`, async () => !(await isOpen(spec.port)), 10);
      await launch(victims);
    },
  }, { runs: number('runs'), inFlight: number('in-flight'), capSeconds: number('cap-seconds'), taskKb: number('task-kb') });
}

async function record(target, workload) {
  fs.rmSync(STATE, { recursive: true, force: true });
  fs.mkdirSync(STATE, { recursive: true });
  fs.mkdirSync(LOGS, { recursive: true });
  const result = await measureTarget(target, workload).catch((error) => ({ ok: false, error: error.message }));
  await stopAll();
  const row = { target, label: flags.label, workload, ...result, at: new Date().toISOString() };
  console.log(JSON.stringify(row));
  fs.appendFileSync(RESULTS, `${JSON.stringify(row)}\n`);
  return row;
}

function requireKnown(kind, given, known) {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  console.error(`unknown ${kind} ${unknown}; choose from ${known.join(', ')}`);
  process.exit(2);
}

const workloads = flags.workloads.split(',');
requireKnown('workload', workloads, WORKLOADS);
requireKnown('target', names, Object.keys(TARGETS));

// Targets alternate within each repeat, so that a noisy minute does not fall on one of them alone.
const rows = [];
for (let i = 0; i < number('repeat'); i++) {
  for (const workload of workloads) {
    for (const name of names) rows.push(await record(name, workload));
  }
}
console.error(`\n${summarize(rows)}`);
process.exit(rows.every((row) => row.ok) ? 0 : 1);
