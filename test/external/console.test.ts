import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import {
  editorOf,
  follow,
  launchBrowser,
  logIn,
  press,
  runSql,
  sees,
  submit,
  typeSql,
  visitConsole,
} from '../support/browser.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { fromKafka } from '../support/kafka/jobs.ts';
import { startBrokers } from '../support/kafka/mock.ts';
import { createNumbers, stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
let cluster: TestCluster;
let browser: Browser;

beforeAll(async () => {
  [cluster, browser] = await Promise.all([startCluster({ backends: ['bi'] }), launchBrowser()]);
  await createNumbers(cluster);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));

const visit = (hash: string, user = 'root', password = ROOT_PASSWORD) =>
  visitConsole(browser, `${cluster.frontend.httpUrl}/#${hash}`, { user, password });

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
  await sees(page.getByRole('row', { name: 'acme' }), '3 at once, 1024 may queue');

  await press(page, 'Edit acme');
  await dialog.getByLabel('Memory, %').fill('200');
  await press(dialog, 'Save');
  await sees(dialog.locator('.field', { hasText: 'Memory, %' }).getByRole('alert'), "cannot be '200'");
  expect(await page.locator(':focus').getAttribute('name')).toBe('memory_limit');
  expect(await page.getByText('was created').count()).toBe(0);
  await press(dialog, 'Close');

  await press(page, 'Edit acme');
  await dialog.getByLabel('Queries at once').fill('');
  await dialog.getByLabel('Memory limit').selectOption('hard');
  await submit(page, 'Save');
  expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Edit acme');
  const limits = { cpu_quota: '25', soft_memory_limit: 'false', max_concurrency: 2 ** 31 - 1 };
  expect(await cluster.query('SHOW TENANTS')).toMatchObject([limits]);

  await press(page, 'Access of acme');
  await dialog.getByLabel('bi').check();
  await dialog.getByLabel('Another database').selectOption('my_db');
  await press(dialog, 'Add');
  await submit(page, 'Save');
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

test("a tenant's access is what was last chosen, and can be taken away", async () => {
  await cluster.query('CREATE TENANT team; GRANT USAGE_PRIV ON COMPUTE GROUP bi TO ROLE team');
  const page = await visit('tenants');
  const dialog = page.getByRole('dialog');
  const row = page.getByRole('row', { name: 'team' });
  const granted = async () => (await cluster.query('SHOW ROLES')).find(({ Name }) => Name === 'team');
  await press(page, 'Access of team');
  await dialog.getByLabel('Another database').selectOption('my_db');
  await press(dialog, 'Add');
  await dialog.getByLabel('Access to my_db').selectOption('Read, load, create, alter and drop');
  await submit(page, 'Save');
  expect((await granted()).DatabasePrivs).toContain('Drop_priv');
  await cluster.query('GRANT DROP_PRIV, SELECT_PRIV(n) ON my_db.numbers TO ROLE team');
  await sees(row, 'my_db.numbers: drop, select(`n`)');

  await press(page, 'Access of team');
  await dialog.getByLabel('Access to my_db', { exact: true }).selectOption({ label: 'Read' });
  await sees(dialog, 'It still has more through its grant on my_db.numbers');
  await dialog.getByLabel('Access to my_db.numbers').selectOption('No access');
  await submit(page, 'Save');
  expect(await granted()).toMatchObject({ DatabasePrivs: 'internal.my_db: Select_priv', TablePrivs: null });
  await sees(row, /my_db: read$/);

  await press(page, 'Access of team');
  await dialog.getByLabel('Access to my_db', { exact: true }).selectOption('No access');
  await dialog.getByLabel('bi').uncheck();
  await submit(page, 'Save');
  expect(await granted()).toMatchObject({ DatabasePrivs: null, ComputeGroupPrivs: null });
});

test('queries are charted, listed while they run or wait, and can be killed or cancelled', async () => {
  await cluster.query("CREATE WORKLOAD GROUP narrow PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '5')");
  const hint = "/*+ SET_VAR(workload_group='narrow') */";
  const stalled = await stallQuery(await cluster.connect(), `${hint} /* ${MARKUP} */`);
  const page = await visit('sql');
  await runSql(page, `SELECT ${hint} SUM(n) FROM my_db.numbers`);

  await follow(page, 'Workload');
  await page.getByRole('row', { name: /narrow .* 1 at once .*B 1 1 / }).waitFor();
  await sees(page.getByRole('region', { name: 'Cores' }), 'Shared');
  const chart = page.getByRole('img', { name: 'Queued queries' }).locator('.u-over');
  // It has no width until its first frame.
  await chart.waitFor();
  await chart.hover({ position: { x: (await chart.boundingBox()).width - 1, y: 20 } });
  await sees(page.locator('.tip'), 'narrow 1');

  await follow(page, 'Queries');
  const queued = page.getByRole('cell', { name: 'queued', exact: true });
  await queued.waitFor();
  await follow(page, 'SQL');
  await press(page, 'Cancel');
  await sees(page.getByRole('alert'), 'cancelled');
  await follow(page, 'Queries');
  const running = page.getByRole('row', { name: /^running / }).filter({ hasText: MARKUP });
  await running.waitFor();
  await queued.waitFor({ state: 'detached' });
  await running.getByRole('button', { name: 'Kill' }).press('Enter');
  await submit(page, 'Kill');
  await expect(stalled.finish()).rejects.toThrow();
  await sees(page, 'No query is running or queued');
});

test('a warm-up is started from a form, shows its progress, and can be cancelled', async () => {
  const page = await visit('cache');
  await sees(page, 'There are no warm-up jobs');
  const dialog = page.getByRole('dialog');
  await press(page, 'Warm up');
  await dialog.getByLabel('Database').selectOption('my_db');
  await dialog.getByLabel('numbers').check();
  await dialog.getByLabel('When').selectOption('At intervals');
  await dialog.getByLabel('Interval, s').fill('soon');
  await press(dialog, 'Start');
  await sees(dialog.locator('.field').getByRole('alert'), "cannot be 'soon'");
  await dialog.getByLabel('Interval, s').fill('900');
  await submit(page, 'Start');
  const [{ JobId, SyncMode }] = await cluster.query('SHOW WARM UP JOB');
  expect(SyncMode).toBe('PERIODIC(900)');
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

/** The text of each button, link or figure that lies beyond the window's sides, or that its table has to scroll for. */
const outOfSight = (page: Page) =>
  page.locator('td, button, a, h2, output').evaluateAll((elements) =>
    elements
      .filter((element) => {
        const { left, right, width } = element.getBoundingClientRect();
        return (
          width > 0 &&
          (left < 0 || right > (element.closest('.scroll') ?? document.body).getBoundingClientRect().right + 1)
        );
      })
      .map(({ textContent }) => textContent),
  );

test('long names fit a phone and a laptop, and tables sort', async () => {
  const long = 'a_very_long_name_'.repeat(3);
  await cluster.query(`CREATE TENANT ${long} PROPERTIES ('max_concurrency' = '10'); CREATE TENANT zoo;
    CREATE USER ${long.slice(0, 32)}; GRANT TENANT ${long} TO ${long.slice(0, 32)}; GRANT ALL ON ${long}.* TO ROLE ${long}`);
  const page = await visit('workload');
  const pages = { Workload: long, Cluster: 'serving', Cache: 'Evictions', SQL: 'Profile', Tenants: 'Unbind' };
  for (const width of [1280, 390]) {
    await page.setViewportSize({ width, height: 600 });
    for (const [name, text] of Object.entries(pages)) {
      await follow(page, name);
      await sees(page, text);
      expect(await outOfSight(page), `${name} at ${width}`).toEqual([]);
    }
  }
  const first = () => page.locator('tbody tr b').first().innerText();
  await press(page, 'Tenant');
  await expect.poll(first).toBe(long);
  await press(page, 'Tenant');
  await expect.poll(first).toBe('zoo');
  await press(page, `Edit ${long}`);
  const save = await page.getByRole('button', { name: 'Save' }).boundingBox();
  expect([save.x + save.width <= 390, save.y + save.height <= 600]).toEqual([true, true]);
});

test('the busy compute group is shown first, a dropped tenant until its queries end, and a dead BE as dead', async () => {
  const backend = await cluster.addBackend('etl');
  await cluster.query(`CREATE TENANT going; GRANT USAGE_PRIV ON COMPUTE GROUP etl TO ROLE going; CREATE USER goer;
    GRANT SELECT_PRIV ON my_db.* TO ROLE going; GRANT TENANT going TO goer`);
  const stalled = await stallQuery(await cluster.connect({ user: 'goer' }));
  const busy = "SELECT * FROM information_schema.workload_group_activity WHERE COMPUTE_GROUP = 'bi' AND USED_CORES > 0";
  await waitFor('the other group to be idle', async () => (await cluster.query(busy)).length === 0);
  const page = await visit('workload');
  const choice = (name: RegExp, pressed: boolean) => page.getByRole('button', { name, pressed });
  await choice(/^etl .* 1 running/, true).waitFor();
  await cluster.query('DROP TENANT going');
  const row = page.getByRole('row', { name: 'going' });
  await sees(row, 'dropped');
  await stalled.finish();
  await row.waitFor({ state: 'detached' });

  await choice(/^bi/, false).click();
  await backend.kill();
  await page.reload();
  await choice(/^etl 1 dead BE/, false).waitFor();
  await follow(page, 'Cluster');
  // The other BE's row may still name it, as one that shares its CPUs.
  const dead = page.getByRole('row').filter({ has: page.getByRole('cell', { name: backend.address, exact: true }) });
  await sees(dead, 'last heard');
  expect(await dead.locator('.meter').count()).toBe(0);
  await follow(page, 'Workload');
  await choice(/^bi/, true).waitFor();
});

test('an FE that is away is reported, and what was typed outlasts the new login that it then needs', async () => {
  const page = await visit('sql');
  await runSql(page, 'USE my_db');
  await sees(page, 'Database my_db');
  await typeSql(page, 'SELECT unfinished');
  await cluster.frontend.stop();
  await sees(page.getByRole('alert'), 'The FE does not answer');
  await cluster.frontend.start();
  await sees(page.getByRole('alert'), 'Your login has ended');
  await logIn(page, 'root', ROOT_PASSWORD);
  expect(await editorOf(page).innerText()).toBe('SELECT unfinished');
  await sees(page, 'No database');
});
