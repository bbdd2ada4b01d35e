// Where the benchmark keeps its files, and the ports that it uses.
import os from 'node:os';
import path from 'node:path';

export const CACHE = process.env.BENCH_CACHE;
export const PEERS = path.join(import.meta.dirname, '../peers');

// Not in the checkout, which Postgres's own user may be unable to reach.
const WORK = path.join(os.tmpdir(), `agent-loops-bench-${process.getuid()}`);
export const STATE = `${WORK}/state`;
export const LOGS = `${WORK}/logs`;
export const RESULTS = `${WORK}/results.jsonl`;

export const PORT = { sim: 21001, postgres: 21002, delay: 21003, app: 21010, worker: 21020, ingress: 21021, admin: 21022, fabric: 21023 };
export const local = (port) => `http://127.0.0.1:${port}`;
