// Medians and ranges of a set of measurements, one line for each workload and target.
const CAPACITY = ['makespan_s', 'cpu_ms_per_run', 'memory_mb', 'postgres_mb'];
const CRASH = ['runs_lost', 'calls_repeated', 'kill_to_all_finished_s'];
const FIELDS = { w1: ['runs_per_s', 'cpu_ms_per_run'], w2: ['p50_ms', 'p99_ms'], w3: CAPACITY, w3big: CAPACITY, w4: CRASH, w4all: CRASH, flat: [] };

function withMemory(row) {
  const { postgres, ...others } = row.peak_memory_mb ?? {};
  return { ...row, postgres_mb: postgres, memory_mb: Object.values(others).reduce((a, b) => a + b, 0) };
}

function describe(field, rows) {
  const values = rows.map((row) => row[field]).filter((value) => typeof value === 'number').sort((a, b) => a - b);
  if (!values.length) return [];
  const median = Number(((values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2).toFixed(3));
  return `${field}=${median}${values[0] === values.at(-1) ? '' : ` (${values[0]}..${values.at(-1)})`}`;
}

export function summarize(rows) {
  const groups = Map.groupBy(rows.map(withMemory), (row) => `${row.workload} ${row.target}`);
  const lines = [...groups].map(([key, group]) => {
    const good = group.filter((row) => row.ok);
    const cells = [...FIELDS[group[0].workload], 'background_cores'].flatMap((field) => describe(field, good));
    return [key.padEnd(18), `ok=${good.length}/${group.length}`, ...cells].join('  ');
  });
  return lines.join('\n');
}
