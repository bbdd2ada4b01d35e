// Starts servers, each in a process group of its own, and ends them when the benchmark does.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOGS } from './places.mjs';

const children = new Set();
export const isOpen = (port) =>
  new Promise((resolve) => {
    const socket = net.connect(port, '127.0.0.1');
    socket.on('connect', () => resolve(Boolean(socket.destroy()))).on('error', () => resolve(false));
  });

export async function until(what, check, seconds = 60) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) if (await check()) return;
  throw new Error(`timed out waiting for ${what}; see ${LOGS}`);
}

export async function start({ name, argv, env, port, user, stopSignal = 'SIGKILL' }) {
  if (await isOpen(port)) throw new Error(`port ${port} is already in use`);
  const log = fs.openSync(`${LOGS}/${name}.log`, 'a');
  const child = spawn(argv[0], argv.slice(1), { env: { ...process.env, ...env }, stdio: ['ignore', log, log], detached: true, ...user });
  fs.closeSync(log);
  await once(child, 'spawn');
  child.stopSignal = stopSignal;
  children.add(child);
  child.on('exit', () => children.delete(child));
  await until(name, () => {
    if (!children.has(child)) throw new Error(`${name} exited; see ${LOGS}/${name}.log`);
    return isOpen(port);
  });
  return child;
}

const signal = (child) => process.kill(-child.pid, child.stopSignal); // The child's own process group.
export async function stop(child) {
  if (!children.has(child)) return;
  signal(child);
  await once(child, 'exit');
}

export async function stopAll() {
  for (const child of [...children].reverse()) await stop(child);
}

process.on('exit', () => children.forEach(signal));
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => process.exit(130));
