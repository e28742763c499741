import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser, logIn } from '../support/browser.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { fromKafka } from '../support/kafka/jobs.ts';
import { startBrokers } from '../support/kafka/mock.ts';
import { createNumbers, NUMBERS_SUM, stallQuery } from '../support/stalled-query.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
let cluster: TestCluster;
let browser: Browser;

beforeAll(async () => {
  [cluster, browser] = await Promise.all([startCluster({ backends: ['bi'] }), launchBrowser()]);
  await createNumbers(cluster);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));

/** Fails its test on a script error, a breach of the page's policy, an alert or a request to anywhere else. */
async function visit(hash: string, user = 'root', password = ROOT_PASSWORD): Promise<Page> {
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const { httpUrl } = cluster.frontend;
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (line) => line.text().startsWith('Failed to load resource') || faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(`${httpUrl}/`) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${httpUrl}/#${hash}`);
  await logIn(page, user, password);
  return page;
}

const sees = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();
const press = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true }).press('Enter');
const follow = (page: Page, name: string) => page.getByRole('link', { name }).press('Enter');

async function submit(page: Page, verb: string): Promise<void> {
  await press(page.getByRole('dialog'), verb);
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

test('a wrong password is explained, and a login outlasts a reload but not a logout', async () => {
  const page = await visit('cluster', 'root', 'wrong');
  await sees(page.getByRole('alert'), "Access denied for user 'root'");
  await page.getByLabel('Password').fill(ROOT_PASSWORD);
  await press(page, 'Log in');
  await sees(page.getByRole('row', { name: cluster.backends[0].address }), 'serving');
  await page.reload();
  await press(page, 'Log out');
  await page.getByLabel('Password').waitFor();
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  expect(await page.getByLabel('Password').inputValue()).toBe('');
});

test('a tenant is made, changed, given a user who can then query, and dropped', async () => {
  const page = await visit('tenants');
  const dialog = page.getByRole('dialog');
  await sees(page, 'There are no tenants yet');
  await press(page, 'New tenant');
  await page.keyboard.type('acme');
  await dialog.getByLabel('CPU weight').fill('0');
  await press(dialog, 'Create');
  await sees(dialog.getByRole('alert'), "'cpu_weight' cannot be '0'");
  await dialog.getByLabel('CPU weight').fill('25');
  await dialog.getByLabel('Queries at once').fill('3');
  await submit(page, 'Create');

  await press(page, 'Edit acme');
  await dialog.getByLabel('Queries at once').fill('');
  await dialog.getByLabel('Memory limit').selectOption('hard');
  await submit(page, 'Save');
  expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Edit acme');
  const limits = { cpu_quota: '25', soft_memory_limit: 'false', max_concurrency: 2 ** 31 - 1 };
  expect(await cluster.query('SHOW TENANTS')).toMatchObject([limits]);

  await press(page, 'Grant to acme');
  await dialog.getByLabel('Compute group').selectOption('bi');
  await dialog.getByLabel('Database').selectOption('my_db');
  await submit(page, 'Grant');
  const [user, password] = [`o'\\${MARKUP}`, "hush'; --\\"];
  await press(page, 'Bind user to acme');
  await dialog.getByLabel('Name').fill(user);
  await dialog.getByLabel('Password').fill(password);
  await sees(dialog, "IDENTIFIED BY '***'");
  await submit(page, 'Bind');
  const [plan] = await (await cluster.connect({ user, password })).query('EXPLAIN SELECT SUM(n) FROM my_db.numbers');
  expect(JSON.stringify(plan)).toContain("Workload group acme: the user's tenant");

  await press(page, `Unbind '${user}'@'%'`);
  await submit(page, 'Unbind');
  expect(await cluster.query('SHOW TENANTS')).toMatchObject([{ Users: '' }]);
  await press(page, 'Drop acme');
  await page.keyboard.press('Escape');
  await press(page, 'Drop acme');
  // Closed and opened again within one frame.
  await dialog.getByRole('button', { name: 'Close' }).evaluate(async (close: HTMLElement) => {
    close.click();
    await Promise.resolve();
    document.querySelector<HTMLElement>('[aria-label="Drop acme"]')?.click();
    await new Promise(requestAnimationFrame);
  });
  await submit(page, 'Drop');
  await sees(page, 'There are no tenants yet');
});

test('the SQL box shows text as text, a profile, a cut-off and an error', async () => {
  const page = await visit('sql');
  const run = async (sql: string, keys = 'Control+Enter') => {
    await page.getByRole('textbox', { name: 'SQL' }).fill(sql);
    await page.keyboard.press(keys);
  };
  await run(`USE my_db; SELECT SUM(n), '${MARKUP}' AS \`${MARKUP}\` FROM numbers`);
  await page.getByRole('cell', { name: NUMBERS_SUM }).waitFor();
  expect(await page.getByText(MARKUP, { exact: true }).count()).toBe(2);
  expect(await page.locator('.profile').innerText()).toMatch(/Workload group\s+normal.*Rows read\s+250/s);
  await run('SELECT SUM(n) FROM numbers', 'Control+Shift+Enter');
  await sees(page.getByRole('listitem'), /Scan my_db.numbers/);
  await run('SELECT * FROM numbers a, numbers b');
  await sees(page, 'The rest was cut off');
  expect(await page.locator('tbody tr').count()).toBe(1000);
  await run('SELECT * FROM missing');
  await sees(page.getByRole('alert'), "doesn't exist");
});

test('queries are charted, listed while they run or wait, and can be killed or cancelled', async () => {
  await cluster.query("CREATE WORKLOAD GROUP narrow PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '5')");
  const hint = "/*+ SET_VAR(workload_group='narrow') */";
  const stalled = await stallQuery(await cluster.connect(), `${hint} /* ${MARKUP} */`);
  const page = await visit('sql');
  await page.getByRole('textbox', { name: 'SQL' }).fill(`SELECT ${hint} SUM(n) FROM my_db.numbers`);
  await press(page, 'Run');

  await follow(page, 'Workload');
  await page.getByRole('row', { name: /narrow .* 1 at once .*B 1 1 / }).waitFor();
  await sees(page.getByRole('region', { name: 'Cores' }), 'Shared');
  const chart = page.getByRole('img', { name: 'Queued queries' }).locator('.u-over');
  await chart.hover({ position: { x: (await chart.boundingBox()).width - 1, y: 20 } });
  await sees(page.locator('.tip'), 'narrow 1');

  await follow(page, 'Queries');
  const queued = page.getByRole('cell', { name: 'queued', exact: true });
  await queued.waitFor();
  await follow(page, 'SQL');
  await press(page, 'Cancel');
  await sees(page.getByRole('alert'), 'Cancelled');
  await follow(page, 'Queries');
  await page.getByRole('row', { name: MARKUP }).waitFor();
  await queued.waitFor({ state: 'detached' });
  await page.getByRole('row', { name: MARKUP }).getByRole('button').press('Enter');
  await submit(page, 'Kill');
  await expect(stalled.finish()).rejects.toThrow();
  await sees(page, 'No query is running or queued');
});

test('a warm-up shows its progress, and can be cancelled', async () => {
  const page = await visit('cache');
  await sees(page, 'There are no warm-up jobs');
  const periodic = "PROPERTIES ('sync_mode' = 'periodic')";
  const [{ JobId }] = await cluster.query(`WARM UP COMPUTE GROUP bi WITH TABLE my_db.numbers ${periodic}`);
  await sees(page, '1 of 1 chunks');
  await press(page, `Cancel job ${JobId}`);
  await submit(page, 'Cancel the job');
  expect(await cluster.query('SHOW WARM UP JOB')).toMatchObject([{ Status: 'CANCELLED' }]);
});

test('a Routine Load shows its lag and its bad rows as text, and can be resumed and paused', async () => {
  const kafka = await startBrokers();
  onTestFinished(kafka.stop);
  const topic = `console-${Date.now()}`;
  kafka.produce(topic, 0, ['1', MARKUP, '3']);
  await cluster.query(`CREATE DATABASE fed; CREATE TABLE fed.t (n INT);
    CREATE ROUTINE LOAD fed.feed ON t ${fromKafka(kafka.address, topic)}`);
  const page = await visit('loads');
  const row = page.getByRole('row', { name: 'fed.feed' });
  await sees(row, MARKUP);
  expect((await row.getByRole('cell').allTextContents()).slice(2, 6)).toEqual(['paused', 'normal', '3', '0']);
  await cluster.query("ALTER ROUTINE LOAD FOR fed.feed PROPERTIES ('max_error_number' = '1')");
  await press(row, 'Resume feed');
  await submit(page, 'Resume');
  await sees(row, 'running');
  await press(row, 'Pause feed');
  await submit(page, 'Pause');
  await sees(row, 'Paused by root');
});

test('a user with no privileges is told what is missing, and is logged out when dropped', async () => {
  await cluster.query("CREATE USER plain IDENTIFIED BY 'plain'");
  const page = await visit('', 'plain', 'plain');
  await sees(page, 'There is no compute group that you may use');
  await sees(page, 'The map of cores needs ADMIN_PRIV');
  await follow(page, 'Cluster');
  await sees(page, 'this needs ADMIN_PRIV');
  await follow(page, 'Tenants');
  await sees(page, 'You belong to no tenant');
  expect(await page.getByRole('button').allInnerTexts()).toEqual(['Log out']);
  await cluster.query('DROP USER plain');
  await sees(page.getByRole('alert'), 'Your login has ended');
});

test('an FE that is away is reported, and what was typed outlasts the new login that it then needs', async () => {
  const page = await visit('sql');
  const box = page.getByRole('textbox', { name: 'SQL' });
  await box.fill('SELECT unfinished');
  await cluster.frontend.stop();
  await sees(page.getByRole('alert'), 'The FE does not answer');
  await cluster.frontend.start();
  await sees(page.getByRole('alert'), 'Your login has ended');
  await logIn(page, 'root', ROOT_PASSWORD);
  expect(await box.inputValue()).toBe('SELECT unfinished');
});
