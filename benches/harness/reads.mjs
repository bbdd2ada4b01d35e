// Times agent-loops' read routes, one request at a time.
import { round } from './meter.mjs';

const REQUESTS = 200;

// Gives every filter a full page to return, so that a small table and a large one send the same bytes.
export async function addVariety(api) {
  await api('PUT', '/agents/support', {});
  for (let n = 0; n < 60; n++) {
    await api('POST', '/runs?wait=30', { task: 'Fail.', agent: 'support', metadata: { team: 'billing' }, fake: {} });
  }
}

// The median time of each route, in milliseconds.
export async function timeReads(api) {
  const { items } = (await api('GET', '/runs?status=succeeded&limit=200')).body;
  const paths = {
    get: (n) => `/runs/${items[n % items.length].id}`,
    list: () => '/runs',
    by_status: () => '/runs?status=failed',
    by_loop: () => '/runs?loop=react',
    by_agent: () => '/runs?agent=support',
    by_metadata: () => '/runs?metadata.team=billing',
  };
  const medians = {};
  for (const [name, path] of Object.entries(paths)) {
    const times = [];
    for (let n = 0; n < REQUESTS; n++) {
      const start = performance.now();
      const { status, body } = await api('GET', path(n));
      times.push(performance.now() - start);
      if (status !== 200 || body.items?.length === 0) throw new Error(`${path(n)} gave ${status} or an empty page`);
    }
    medians[name] = round(times.sort((a, b) => a - b)[REQUESTS >> 1]);
  }
  return medians;
}
