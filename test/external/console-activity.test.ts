/** The console's Queries, Tables, and Loads and jobs pages, in Chromium. */
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchBrowser, press, sees, submit, visitConsole } from '../support/browser.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { type FakeS3, startFakeS3 } from '../support/fake-s3.ts';
import { waitFor } from '../support/wait.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const DATABASE = 'the_warehouse_of_the_northern_european_logistics_department';
const TABLE = 'shipments_by_carrier_and_destination_with_customs_declarations';
const USER = 'an_analyst_of_the_northern_european_logistics_department';
const SHIPMENTS = `${DATABASE}.${TABLE}`;
let cluster: TestCluster;
let browser: Browser;
let store: FakeS3;

beforeAll(async () => {
  const frontendFlags = ['--query-history-interval', '3600'];
  [cluster, browser, store] = await Promise.all([startCluster({ frontendFlags }), launchBrowser(), startFakeS3()]);
  await cluster.query(`CREATE DATABASE ${DATABASE}; USE ${DATABASE};
    CREATE TABLE ${TABLE} (day DATE, n INT) COMMENT '${MARKUP}' PARTITION BY date_trunc('month', day);
    INSERT INTO ${TABLE} SELECT DATE '2024-01-01' + INTERVAL n % 60 DAY, n FROM TABLE(generate_series(1, 6000)) AS s(n);
    CREATE USER ${USER} IDENTIFIED BY 'p'; GRANT SELECT_PRIV ON ${DATABASE}.* TO ${USER};
    GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ${USER}`);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop(), store?.close()]));

const visit = (hash: string, user?: string) =>
  visitConsole(browser, `${cluster.frontend.httpUrl}/#${hash}`, user ? { user, password: 'p' } : {});
const connect = () => cluster.connect({ user: USER, password: 'p' });
const rowIn = (page: Page, region: string, name: string | RegExp) =>
  page.getByRole('region', { name: region }).getByRole('row', { name });

/** No figure or button is off the screen or cut off, on a phone or a laptop. SCREENSHOTS=folder saves pictures. */
async function expectToFit(page: Page, name: string): Promise<void> {
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    const path = process.env.SCREENSHOTS && `${process.env.SCREENSHOTS}/${name}-${width}.png`;
    if (path) await page.screenshot({ path, fullPage: (await page.getByRole('dialog').count()) === 0 });
    const outside = await page
      .locator(':is(main, dialog) :is(td, dd, button, input, select):visible')
      .evaluateAll((all) =>
        all.filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.outerHTML),
      );
    expect(outside, `${name} at ${width} px`).toEqual([]);
  }
}

test('a slow join has a profile while it runs, and once it has been killed', async () => {
  const analyst = await connect();
  const join = `SELECT /*+ SET_VAR(auto_profile_threshold_ms = 0) */ a.day, MAX(a.n ^ b.n ^ c.n) AS \`${MARKUP}\`
    FROM ${SHIPMENTS} a JOIN ${SHIPMENTS} b ON a.day = b.day, ${SHIPMENTS} c, ${SHIPMENTS} d WHERE c.n <> d.n + a.n GROUP BY a.day`;
  await cluster.query(`CREATE TENANT slow PROPERTIES ('max_cpu_percent' = '10%'); GRANT TENANT slow TO ${USER}`);
  const ended = analyst.query(join).catch((error) => error);
  const page = await visit('queries');
  const running = rowIn(page, 'Running and queued queries', USER);
  await running.waitFor();
  await expectToFit(page, 'queries');
  await running.getByRole('button', { name: /^Profile/ }).click();
  const dialog = page.getByRole('dialog');
  const measuredJoin = dialog
    .getByRole('row', { name: /^Join .* [\d.]+ m?s .*[1-9][\d,]* .*[1-9][\d.]* [KM]B$/ })
    .first();
  await sees(dialog, 'It is running');
  await measuredJoin.waitFor();
  await press(dialog, 'Close');

  await running.getByRole('button', { name: /^Kill/ }).click();
  await submit(page, 'Kill');
  expect(await ended).toMatchObject({ errno: 1317 });
  await rowIn(page, 'History', new RegExp(`${USER}.*cancelled`))
    .getByRole('button', { name: /^Profile/ })
    .click();
  await sees(dialog, 'interrupted by KILL');
  await sees(dialog, MARKUP);
  await measuredJoin.waitFor();
  await measuredJoin.scrollIntoViewIfNeeded();
  await expectToFit(page, 'profile');
  await cluster.query('DROP TENANT slow');
});

test('the history has what was stored and what has just ended, for its user alone, and can be searched', async () => {
  await (await connect()).query("SELECT 'before the restart, 100% o''clock'");
  await cluster.query("SELECT 'not for the analyst'");
  await cluster.frontend.stop();
  await cluster.frontend.start();
  // A stopping FE gives its last write only a moment, and keeps the rest for the next.
  await cluster.query('CALL flush_audit_log()');
  const page = await visit('queries', USER);
  const history = page.getByRole('region', { name: 'History' });
  await sees(history, 'before the restart');
  await expect((await connect()).query('SELECT just_now')).rejects.toThrow();
  await rowIn(page, 'History', /just_now.*failed/).waitFor();
  expect(await history.innerText()).not.toMatch(/not for the analyst|root|CONSOLE LOGIN|FROM information_schema/);
  await expectToFit(page, 'history');

  const statements = () => history.locator('td code').allInnerTexts();
  await history.getByLabel('Text, user').fill("100% O''CLOCK");
  await press(history, 'Search');
  await expect.poll(statements).toEqual(["SELECT 'before the restart, 100% o''clock'"]);
  await history.getByLabel('Text, user').fill('just');
  await history.getByLabel('Show').selectOption('Failed');
  await expect.poll(statements).toEqual(['SELECT just_now']);
  await history.getByRole('button', { name: /^Details/ }).click();
  await sees(page.getByRole('dialog'), "Unknown column 'just_now'");
});

test('a table shows its size, partitions and versions', async () => {
  await cluster.query(`CREATE VIEW ${DATABASE}.late AS SELECT 1 AS n; CREATE DATABASE another;
    CREATE TABLE another.\`o'd\`\`d\` (n INT); DELETE FROM ${SHIPMENTS} WHERE n <= 10`);
  const page = await visit('tables');
  await press(page, "Open o'd`d");
  await sees(page, 'It has no partitions');
  await sees(page, 'Nothing has been written to it');
  await page.getByLabel('Database', { exact: true }).selectOption(DATABASE);
  await rowIn(page, 'Tables', new RegExp(`${TABLE}.*5,990.*KB.*onerror`)).waitFor();
  expect(
    await rowIn(page, 'Tables', /late.*view/)
      .getByRole('button')
      .count(),
  ).toBe(0);
  await expectToFit(page, 'tables');
  await press(page, `Open ${TABLE}`);
  await rowIn(page, 'Partitions', /p202402.*2024-02-01.*2,900.*B/).waitFor();
  await rowIn(page, 'Versions', /DELETE.*root.*10.*5,990/).waitFor();
  await expectToFit(page, 'table');
  await cluster.query(`DELETE FROM ${SHIPMENTS} WHERE n <= 20`);
  await press(page, 'Refresh');
  await rowIn(page, 'Versions', /DELETE.*5,980/).waitFor();
  await page.reload();
  await page.getByLabel('Part of a name').fill('LATE');
  await rowIn(page, 'Tables', /late.*view/).waitFor();
  expect(await rowIn(page, 'Tables', TABLE).count()).toBe(0);
});

test('views and jobs show their runs and errors, and can be paused and resumed', async () => {
  await cluster.query(`CREATE TABLE ${DATABASE}.small (n TINYINT);
    CREATE MATERIALIZED VIEW ${DATABASE}.daily_totals_of_all_shipments_for_the_morning_report REFRESH ON COMMIT
      AS SELECT day, COUNT(*) AS n FROM ${SHIPMENTS} GROUP BY day;
    CREATE JOB "it's hourly" ON SCHEDULE EVERY 1 HOUR STARTS CURRENT_TIMESTAMP DO INSERT INTO ${DATABASE}.small SELECT n FROM ${SHIPMENTS}`);
  const page = await visit('loads');
  const [view, job] = ['daily_totals', 'hourly'].map((name) =>
    rowIn(page, 'Materialized views and scheduled jobs', name),
  );
  await sees(view, 'success');
  await sees(job, "column 'n'");
  for (const row of [view, job]) {
    await row.getByRole('button', { name: /^Pause/ }).click();
    await submit(page, 'Pause');
    await sees(row, 'paused');
  }
  await job.getByRole('button', { name: /^Resume/ }).click();
  await submit(page, 'Resume');
  await sees(job, 'active');
  await cluster.query(`DELETE FROM ${SHIPMENTS} WHERE n <= 30`);
  await view.getByRole('button', { name: /^Runs/ }).click();
  await sees(page.getByRole('dialog'), 'It may be behind its tables');
  await page
    .getByRole('dialog')
    .getByRole('row', { name: /success.*60/ })
    .waitFor();
  await expectToFit(page, 'runs');
});

test('Broker Loads and exports show their rows and errors to their owners, and can be cancelled', async () => {
  const access = `WITH S3 ('s3.endpoint' = '${store.endpoint}', 'use_path_style' = 'true', 's3.access_key' = 'k', 's3.secret_key' = 's')`;
  for (const [name, text] of Object.entries({ good: '1\n2\n3\n', bad: `${MARKUP}\n` })) {
    store.objects.set(`bucket/${name}.csv`, Buffer.from(text));
    await cluster.query(
      `LOAD LABEL ${DATABASE}.${name} (DATA INFILE ('s3://bucket/${name}.csv') INTO TABLE small) ${access}`,
    );
  }
  let release = (): void => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  store.onWrite = (_, path) => path.includes('stuck') && held;
  for (const label of ['whole', 'stuck']) {
    await cluster.query(
      `EXPORT TABLE ${SHIPMENTS} TO 's3://bucket/${TABLE}/${label}/' PROPERTIES ('label' = '${label}') ${access}`,
    );
    const state = async () => (await cluster.query(`SHOW EXPORT FROM ${DATABASE} WHERE LABEL = '${label}'`))[0]?.State;
    await waitFor(label, async () => (await state()) === (label === 'whole' ? 'FINISHED' : 'EXPORTING'));
  }
  const page = await visit('loads');
  await rowIn(page, 'Broker Loads', /good.*small.*finished.*100%.*3/).waitFor();
  await sees(rowIn(page, 'Broker Loads', /bad.*cancelled/), MARKUP);
  await rowIn(page, 'Exports', /whole.*finished.*5,9\d0.*KB/).waitFor();
  await expectToFit(page, 'loads');
  await press(page, 'Cancel stuck');
  await submit(page, 'Cancel it');
  await rowIn(page, 'Exports', /stuck.*cancelled.*Cancelled by root/).waitFor();
  release();

  const other = await visit('loads', USER);
  await sees(other, 'There is no Broker Load that you may see');
  await sees(other, 'There is no export that you may see');
  expect(await rowIn(other, 'Materialized views and scheduled jobs', 'hourly').count()).toBe(0);
});
