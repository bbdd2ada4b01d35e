// A fresh Postgres for each measurement, with the same settings for every target.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { round } from './meter.mjs';
import { PORT, STATE } from './places.mjs';
import { start, until } from './processes.mjs';

export const DATABASE_URL = `postgresql://postgres@127.0.0.1:${PORT.postgres}/bench?sslmode=disable`;
const PG_BIN = process.env.PG_BIN ?? `/usr/lib/postgresql/${Math.max(...fs.readdirSync('/usr/lib/postgresql').map(Number))}/bin`;
const postgresId = (flag) => Number(execFileSync('id', [flag, 'postgres']));
const PG_USER = process.getuid() === 0 ? { uid: postgresId('-u'), gid: postgresId('-g'), cwd: '/tmp' } : {};
const PG_CONNECT = ['-h', '127.0.0.1', '-p', PORT.postgres, '-U', 'postgres'];
const pgTool = (tool, args, options) => execFileSync(`${PG_BIN}/${tool}`, args.map(String), { encoding: 'utf8', stdio: 'pipe', timeout: 900_000, ...options });
export const psql = (db, ...statements) => pgTool('psql', [...PG_CONNECT, '-XAtq', '-v', 'ON_ERROR_STOP=1', '-d', db, ...statements.flatMap((s) => ['-c', s])]).trim();

export async function startPostgres() {
  const dir = `${STATE}/postgres`;
  fs.mkdirSync(dir, { mode: 0o700 });
  if (PG_USER.uid) fs.chownSync(dir, PG_USER.uid, PG_USER.gid);
  pgTool('initdb', ['-D', dir, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale'], PG_USER);
  const settings = {
    listen_addresses: '127.0.0.1', port: PORT.postgres, unix_socket_directories: '', fsync: 'on', synchronous_commit: 'on',
    shared_buffers: '512MB', max_wal_size: '4GB', max_connections: 200,
  };
  const argv = [`${PG_BIN}/postgres`, '-D', dir, ...Object.entries(settings).flatMap(([k, v]) => ['-c', `${k}=${v}`])];
  const child = await start({ name: 'postgres', argv, port: PORT.postgres, user: PG_USER, stopSignal: 'SIGQUIT' });
  await until('postgres', () => {
    try {
      return psql('postgres', 'CREATE DATABASE bench', 'CHECKPOINT', 'SELECT 1');
    } catch {
      return false;
    }
  });
  return child;
}

// Copies agent-loops' finished runs until there are `count` more, and lets Postgres settle.
export function addHistory(count) {
  const statements = [`\\i ${import.meta.dirname}/../history.sql`, `SELECT pg_temp.add_history(${count})`, 'VACUUM', 'CHECKPOINT'];
  psql('bench', ...statements);
}

// Copies the database as it is now, and returns the copy's URL.
export function copyDatabase() {
  psql('postgres', 'CREATE DATABASE copy');
  pgTool('pg_dump', [...PG_CONNECT, '-f', `${STATE}/copy.sql`, 'bench']);
  psql('copy', `\\i ${STATE}/copy.sql`, 'VACUUM ANALYZE');
  return DATABASE_URL.replace('/bench', '/copy');
}

// Write transactions and WAL bytes per run.
export function probePostgres() {
  const read = () => psql('postgres', "SELECT pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_lsn() - '0/0'").split('|').map(Number);
  const [xid, wal] = read();
  return (runs) => {
    const [xid2, wal2] = read();
    return { write_txns_per_run: round((xid2 - xid) / runs), wal_kb_per_run: round((wal2 - wal) / runs / 1024, 1) };
  };
}
