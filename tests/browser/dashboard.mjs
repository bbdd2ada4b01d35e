// One person's visit, in order. scripts/suites/dashboard starts the servers.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { after, afterEach, test } from 'node:test';

const require = createRequire(import.meta.url);
const { chromium } = require('playwright-core');
const axe = require('axe-core');
const { AGENT_LOOPS_URL, AGENT_LOOPS_API_KEY, MODEL_URL, CHROMIUM, SCREENSHOTS } = process.env;

const LOOKS = {
  phone: { colorScheme: 'light', width: 360, height: 740 },
  dark: { colorScheme: 'dark', width: 1280, height: 800 },
  light: { colorScheme: 'light', width: 1280, height: 800 },
};

const browser = await chromium.launch({ executablePath: CHROMIUM });
const context = await browser.newContext({ baseURL: AGENT_LOOPS_URL, permissions: ['clipboard-read', 'clipboard-write'] });
context.setDefaultTimeout(90_000);
const page = await context.newPage();
const complaints = [];
page.on('pageerror', (error) => complaints.push(error.message));
page.on('console', (line) => /Content.Security.Policy/.test(line.text()) && complaints.push(line.text()));
page.on('request', (request) => request.url().startsWith(AGENT_LOOPS_URL) || complaints.push(request.url()));
page.on('dialog', (dialog) => dialog.accept());
afterEach(() => assert.deepEqual(complaints.splice(0), []));
after(() => browser.close());

const button = (name) => page.getByRole('button', { name, exact: true });
const field = (label) => page.getByLabel(label, { exact: true });
const until = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

async function api(method, path, body) {
  const headers = { authorization: `Bearer ${AGENT_LOOPS_API_KEY}` };
  const response = await fetch(AGENT_LOOPS_URL + path, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}

/** The page fits a phone, and breaks no accessibility rule in either colour scheme. */
async function inspect(name) {
  await page.evaluate(axe.source);
  for (const [look, { colorScheme, ...size }] of Object.entries(LOOKS)) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name}-${look}.png`, fullPage: true });
    const faults = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa'], preload: false });
      const overflow = document.documentElement.scrollWidth > innerWidth ? ['scrolls sideways'] : [];
      return overflow.concat(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`));
    });
    complaints.push(...faults.map((fault) => `${name}, ${look}: ${fault}`));
  }
}

test('signs in by keyboard, and no script can read the key or the session', async () => {
  await page.goto('/');
  await inspect('sign-in');
  await page.keyboard.type(AGENT_LOOPS_API_KEY);
  await page.keyboard.press('Enter');
  await until('h2', 'No runs yet');
  assert.equal(await page.evaluate(() => document.cookie), '');
  assert.ok(!JSON.stringify(await context.storageState()).includes(AGENT_LOOPS_API_KEY));
  await inspect('runs-empty');
});

test('submits a run, watches it finish and reads its prompt', async () => {
  const task = `Say <img src=x onerror="alert(1)"> slowly; it's $HOME \\ "fine"`;
  await page.getByRole('link', { name: 'Open the playground' }).click();
  await field('Task').fill(task);
  await until('#outlook', 'One run of react on openai/gpt-5-mini');
  await inspect('playground');
  await page.locator('[data-copy=curl]').click();
  const curl = await page.evaluate(() => navigator.clipboard.readText());

  await button('Run').click();
  await until('#status', 'Running');
  await fetch(`${MODEL_URL}/release`);
  await until('#status', 'Succeeded');
  assert.equal(await page.locator('#output').textContent(), `You said: ${task}`);
  assert.equal(await page.locator('main img').count(), 0);
  await page.locator('.call > summary').click();
  await until('.turn', task);
  await inspect('run');

  assert.equal(JSON.parse(execSync(curl, { stdio: 'pipe' })).task, task);
});

test('approves a tool call with edited arguments', async () => {
  const refund = { name: 'refund', url: `${MODEL_URL}/refund`, requiresApproval: true, parameters: { type: 'object' } };
  await api('PUT', '/agents/support', { instructions: 'You help customers with their orders.', tools: [refund] });
  await page.goto('/ui/runs?status=waiting');
  await api('POST', '/runs', { task: 'Refund order 1234', agent: 'support', webhook: `${MODEL_URL}/webhook` });
  await page.getByRole('link', { name: 'Refund order 1234' }).click();
  await until('h2', 'Approve the call to refund?');
  await inspect('approval');

  const edited = '{"order": 1234, "amount": 40}';
  await field('Arguments').fill(edited);
  for (let refreshes = 0; refreshes < 2; refreshes++) await page.waitForResponse(page.url());
  assert.equal(await field('Arguments').inputValue(), edited);
  await button('Approve').click();
  await until('#output', /The refund is done: .*"amount":40.*receipt 1/s);
  assert.deepEqual(await (await fetch(`${MODEL_URL}/refunds`)).json(), [{ order: 1234, amount: 40 }]);
  await inspect('tool-call');
});

test('shows each draft against the one before', async () => {
  const fake = {
    agent: ['Dark mode is finally here, and it is amazing!', 'Dark mode is here, and it follows your system.'],
    reviewer: [
      { rules: [{ rule: 1, passed: false }], feedback: ['Say what it does.'], score: 55 },
      { feedback: [], score: 92 },
    ],
  };
  const request = { task: 'Announce dark mode', loop: 'self-refine', options: { rules: ['No hype'] }, fake };
  await page.goto(`/ui/runs/${(await api('POST', '/runs?wait=60', request)).id}`);
  await inspect('drafts');
  const second = page.locator('.step .text:has(ins)');
  assert.match(await second.innerText(), /amazing/);
  await field('Changes from draft 1').uncheck();
  assert.equal(await second.innerText(), fake.agent[1]);
});

test('compares two models on a spreadsheet and opens the report', async () => {
  const rows = Array.from({ length: 20 }, (_, at) => `What is ${at + 1} plus 7?;${at + 8}`);
  const buffer = Buffer.from(['question;answer', ...rows].join('\r\n'));
  await page.goto('/ui/playground');
  await page.getByText('A spreadsheet').click();
  await field('Models').fill('openai/gpt-5-nano, openai/gpt-5-mini');
  await field('Upload a file').setInputFiles({ name: 'Sums 2.csv', mimeType: 'text/csv', buffer });
  await until('#outlook', /20 tasks, 20 with a right answer.*40 runs/);
  await inspect('spreadsheet');

  await button('Compare').click();
  await until('.headline', 'react@openai/gpt-5-mini');
  assert.equal(await page.locator('.chart .variant').count(), 2);
  assert.match(await page.locator('.task summary').first().textContent(), /Task 2 variants disagree/);
  await inspect('comparison');
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name: 'CSV' }).click()]);
  assert.match(download.suggestedFilename(), /^comparison-.*\.csv$/);
  await page.locator('.answers a').first().click();
  await until('h1', 'What is 2 plus 7?');
});

test('shows the lists, a failure and a missing page', async () => {
  const failed = await api('POST', '/runs?wait=60', { task: 'Summarise', fake: { agent: [{ error: 'provider_unavailable' }] } });
  const pages = {
    runs: ['runs', 'Summarise'],
    comparisons: ['comparisons', 'Sums-2'],
    agents: ['agents', 'refund, on approval'],
    loops: ['loops', 'best-of-n'],
    webhooks: ['webhooks', 'Delivered'],
    failure: [`runs/${failed.id}`, 'Provider unavailable'],
    missing: ['nowhere', 'Not found'],
  };
  for (const [name, [path, text]] of Object.entries(pages)) {
    await page.goto(`/ui/${path}`);
    await until('main', text);
    await inspect(name);
  }
});

test('says when the service is out of reach, and follows a sign-out in another tab', async () => {
  await page.goto('/ui/runs');
  await context.setOffline(true);
  await page.locator('#offline').waitFor();
  await context.setOffline(false);
  await page.locator('#offline').waitFor({ state: 'hidden' });

  const other = await context.newPage();
  await other.goto('/ui/loops');
  await other.getByRole('button', { name: 'Sign out' }).click();
  await other.getByLabel('API key').waitFor();
  await other.close();
  await until('h1', 'Sign in');
});
