// Times agent-loops' read routes, one request at a time.
import { jsonClient } from './client.mjs';
import { round } from './meter.mjs';

const REQUESTS = 200;

// Gives every filter a full page to return, so that a small table and a large one send the same bytes.
export async function addVariety(api) {
  await api('PUT', '/agents/support', {});
  for (let n = 0; n < 60; n++) {
    await api('POST', '/runs?wait=30', { task: 'Fail.', agent: 'support', metadata: { team: 'billing' }, fake: {} });
  }
}

// A client that the API and the dashboard both admit.
async function signIn({ url, headers }) {
  const body = new URLSearchParams({ key: headers.authorization.split(' ')[1] });
  const reply = await fetch(`${url}/ui/sign-in`, { method: 'POST', body, headers: { origin: url }, redirect: 'manual' });
  return jsonClient(url, { ...headers, cookie: reply.headers.get('set-cookie').split(';')[0] });
}

const PATHS = {
  get: (run) => `/runs/${run}`,
  list: () => '/runs',
  by_status: () => '/runs?status=failed',
  by_loop: () => '/runs?loop=react',
  by_agent: () => '/runs?agent=support',
  by_metadata: () => '/runs?metadata.team=billing',
  page_of_run: (run) => `/ui/runs/${run}`,
  page_of_runs: () => '/ui/runs',
  page_filtered: () => '/ui/runs?status=failed&agent=support&metadata=team%3Dbilling',
  page_of_no_match: () => '/ui/runs?status=succeeded&agent=support&loop=reflect-retry',
  page_of_comparisons: () => '/ui/comparisons',
  page_of_webhooks: () => '/ui/webhooks',
  playground: () => '/ui/playground',
};

// Each route's median milliseconds on each target. They take turns, so that noise falls on all alike.
export async function timeReads(targets) {
  const apis = await Promise.all(targets.map(signIn));
  const { items } = (await apis[0]('GET', `/runs?status=succeeded&limit=${REQUESTS}`)).body;
  const medians = {};
  for (const [name, path] of Object.entries(PATHS)) {
    const times = apis.map(() => []);
    for (const { id } of items) {
      for (const [at, api] of apis.entries()) {
        const start = performance.now();
        const { status, body } = await api('GET', path(id));
        times[at].push(performance.now() - start);
        if (status !== 200 || body.items?.length === 0) throw new Error(`${path(id)} gave ${status} or an empty page`);
      }
    }
    medians[name] = times.map((all) => round(all.sort((a, b) => a - b)[all.length >> 1]));
  }
  apis.forEach((api) => api.close());
  return medians;
}
