/** The SQL page, in Chromium. */
import { execFileSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  editorOf,
  launchBrowser,
  logIn,
  press,
  runSql,
  sees,
  seesOutcomes,
  typeSql,
  visitConsole,
} from '../support/browser.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { createNumbers, NUMBERS_SUM } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
let cluster: TestCluster;
let browser: Browser;

beforeAll(async () => {
  [cluster, browser] = await Promise.all([startCluster({ backends: ['bi'] }), launchBrowser()]);
  await createNumbers(cluster);
  await cluster.query(`CREATE DATABASE shop; CREATE USER other; CREATE TABLE my_db.log (what STRING);
    CREATE TABLE shop.orders (amount INT COMMENT 'In cents', \`ship to\` STRING)`);
});
afterAll(() => Promise.all([browser?.close(), cluster?.stop()]));

const visit = (options = {}) => visitConsole(browser, `${cluster.frontend.httpUrl}/#sql`, options);
const logged = async (what: string) => (await cluster.query('SELECT * FROM my_db.log WHERE what = ?', [what])).length;
const sleeping = () =>
  waitFor('the sleep', async () => JSON.stringify(await cluster.query('SHOW PROCESSLIST')).includes('SLEEP(600)'));
const stored = (page: Page) => page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));

test('it shows text as text, a profile, a cut-off and an error', async () => {
  const page = await visit();
  await runSql(page, `USE my_db; SELECT SUM(n), '${MARKUP}' AS \`${MARKUP}\` FROM numbers`);
  await page.getByRole('cell', { name: NUMBERS_SUM }).waitFor();
  expect(await page.getByRole('table').getByText(MARKUP, { exact: true }).count()).toBe(2);
  expect(await page.locator('.profile').innerText()).toMatch(/Workload group\s+normal.*Rows read\s+250/s);
  await runSql(page, 'DROP TABLE numbers; SELECT SUM(n) FROM numbers', 'Control+Shift+Enter');
  await sees(page.getByRole('table', { name: 'Operators' }), /my_db.numbers/);
  await runSql(page, 'SELECT * FROM numbers a, numbers b');
  await sees(page, 'The rest was cut off');
  expect(await page.locator('tbody tr').count()).toBe(1000);
  await runSql(page, 'SELECT * FROM missing');
  await sees(page.getByRole('alert'), "doesn't exist");
});

test('a double click, or a key that is held down, runs an INSERT once', async () => {
  const page = await visit();
  await typeSql(page, "INSERT INTO my_db.log VALUES ('clicked')");
  await page.getByRole('button', { name: 'Run' }).hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await seesOutcomes(page, ['done']);
  }
  await typeSql(page, "SELECT 1; INSERT INTO my_db.log VALUES ('held')");
  await page.keyboard.down('Control');
  for (const _ of [1, 2]) {
    await page.keyboard.down('Enter');
    await seesOutcomes(page, ['done', 'done']);
  }
  await page.keyboard.up('Enter');
  await page.keyboard.up('Control');
  await typeSql(page, 'SELECT 1');
  expect([await logged('clicked'), await logged('held')]).toEqual([1, 1]);
});

test('a script outlasts a reload, and once cancelled shows each outcome and the true database', async () => {
  const page = await visit();
  await runSql(page, 'USE shop');
  await sees(page, 'Database shop');
  await runSql(page, "USE my_db; BEGIN; INSERT INTO log VALUES ('undone'); SELECT SLEEP(600); COMMIT");
  await sleeping();
  await page.reload();
  await seesOutcomes(page, ['done', 'done', 'done', 'running', 'waiting']);
  await press(page, 'Cancel');
  await seesOutcomes(page, ['done', 'done', 'rolled back', 'cancelled', 'not run']);
  await sees(page, 'Database my_db');
  await runSql(page, "SELECT CONCAT('in ', DATABASE())");
  await page.getByRole('cell', { name: 'in my_db' }).waitFor();
  expect(await logged('undone')).toBe(0);
});

test('a run whose reply or request is lost is unknown until the FE says, and is never sent twice', async () => {
  const page = await visit();
  await page.route('**/api/run', async (route) => {
    if (route.request().postDataJSON().script) await route.fetch();
    await route.abort();
  });
  await runSql(page, "USE my_db; INSERT INTO log VALUES ('lost reply')");
  await seesOutcomes(page, ['unknown', 'unknown']);
  await sees(page, 'Database unknown');
  await page.unrouteAll({ behavior: 'wait' });
  await seesOutcomes(page, ['done', 'done']);

  await page.route('**/api/run', (route) => (route.request().postDataJSON().script ? route.abort() : route.continue()));
  await runSql(page, "INSERT INTO log VALUES ('lost request')");
  await seesOutcomes(page, ['not run']);
  await sees(page, 'Database my_db');
  expect([await logged('lost reply'), await logged('lost request')]).toEqual([1, 0]);
});

test('a slip is named and marked, and a selection or the statement at the cursor runs alone', async () => {
  const page = await visit();
  await runSql(page, "SELECT 1;\n\nSELECT 2\nFROM my_db.numbers WHERE AND n;\nSELECT 'last'");
  await seesOutcomes(page, ['not run', 'failed', 'not run']);
  await sees(page.getByRole('alert'), /^Statement 2: .* at line 4/);
  expect(await page.locator('.failed-place').innerText()).toBe('AND');
  await page.keyboard.press('Alt+Enter');
  await seesOutcomes(page, ['done']);
  await page.getByRole('cell', { name: 'last' }).waitFor();

  await typeSql(page, 'SELEKT;\nSELECT 1; SELECT n, nn FROM my_db.numbers');
  await page.keyboard.press('Shift+Home');
  await press(page, 'Run selection');
  await sees(page.getByRole('alert'), /^Statement 2, at line 2: Unknown column/);
  expect(await page.locator('.failed-place').innerText()).toBe('nn');
});

test("the text outlasts a reload, without its secrets, and is not left for the browser's next user", async () => {
  const page = await visit();
  await runSql(page, 'USE shop');
  await sees(page, 'Database shop');
  await typeSql(page, "SELECT 'private'; CREATE USER u IDENTIFIED BY 'hush'");
  expect(await stored(page)).not.toContain('hush');
  await page.reload();
  await sees(editorOf(page), "'private'");
  await sees(page, 'Database shop');

  const second = await page.context().newPage();
  await second.goto(page.url());
  await press(second, 'Log out');
  await page.getByLabel('Password').waitFor();
  expect(await stored(page)).not.toContain('private');
  await logIn(page, 'other', '');
  await sees(page, 'No database');
  expect(await editorOf(page).innerText()).not.toContain('private');

  await typeSql(page, "SELECT 'of the other'");
  await press(page, 'Log out');
  await logIn(page, 'root', ROOT_PASSWORD);
  await sees(page, 'No database');
  expect((await editorOf(page).innerText()) + (await stored(page))).not.toMatch(/private|of the other/);
});

test('keywords, functions, databases, tables and columns are completed, and the schema can be browsed', async () => {
  const page = await visit();
  const complete = async (typed: string, wanted: string) => {
    await page.keyboard.type(typed);
    await page.getByRole('listbox').getByRole('option').first().filter({ hasText: wanted }).waitFor();
    await page.keyboard.press('Tab');
  };
  await editorOf(page).focus();
  await complete('selec', 'SELECT');
  await complete(' date_trun', 'DATE_TRUNC');
  await complete('() FROM sho', 'shop');
  await complete('.ord', 'orders');
  await complete(' o WHERE o.shi', 'ship to');
  await complete(' = amoun', 'amount');
  expect(await editorOf(page).innerText()).toBe('SELECT DATE_TRUNC() FROM shop.orders o WHERE o.`ship to` = amount');

  const schema = page.getByRole('navigation', { name: 'Schema' });
  await typeSql(page, 'CREATE TABLE fresh (n INT); SELECT * FROM ');
  await press(schema, 'Use shop');
  await press(schema, 'orders');
  await schema.getByRole('button', { name: 'ship to' }).waitFor();
  await press(schema, 'Insert orders');
  await page.keyboard.press('Control+Enter');
  await seesOutcomes(page, ['done', 'done']);
  await sees(schema, 'fresh');
});

test('a long value can be read, and a large result does not take from the next', async () => {
  const page = await visit();
  await runSql(page, "SELECT REPEAT('x', 60000) AS wide FROM my_db.numbers; SELECT CONCAT(REPEAT('y', 5000), 'end')");
  await sees(page.getByRole('listitem', { name: 'Statement 2' }), 'yend');
  const overflows = await page
    .locator('.grid')
    .evaluateAll((all) => all.map((one) => one.scrollWidth > one.clientWidth));
  expect(overflows).toEqual([false, false]);
  await page.getByTitle('Show all of it').first().click();
  expect(await page.getByRole('dialog').locator('pre').innerText()).toHaveLength(60_000);
});

test('a result is copied and downloaded in the order shown, with text that stays text', async () => {
  const page = await visit({ permissions: ['clipboard-read'] });
  const download = async (name: string) => {
    const [file] = await Promise.all([page.waitForEvent('download'), press(page, name)]);
    return readFile(await file.path());
  };
  await runSql(
    page,
    `SELECT n, '=1+1' f, '007' z, '1-2' d, ' a\\t"é"\\n<b>' m, 9007199254740993 big, 1.5 x, DATE '2024-02-29' dt, NULL no FROM my_db.numbers WHERE n < 2`,
  );
  await press(page.getByRole('table'), 'n');
  await page.locator('th[aria-sort="descending"]').waitFor();
  const read = `import io, json, openpyxl, sys
print(json.dumps([[c.data_type, c.value] for c in openpyxl.load_workbook(io.BytesIO(sys.stdin.buffer.read())).active[2]], default=str))`;
  const cells = execFileSync('/usr/bin/python3', ['-c', read], { input: await download('Download Excel') });
  expect(JSON.parse(String(cells))).toEqual([
    ['n', 1],
    ...['=1+1', '007', '1-2', ' a\t"é"\n<b>', '9007199254740993'].map((text) => ['s', text]),
    ['n', 1.5],
    ['d', '2024-02-29 00:00:00'],
    ['n', null],
  ]);
  expect(String(await download('Download CSV'))).toContain('\r\n1,"\'=1+1","007"');

  await press(page, 'Copy');
  await sees(page, 'Copied 2 rows');
  const [plain, html] = await page.evaluate(async () => {
    const [item] = await navigator.clipboard.read();
    return Promise.all(['text/plain', 'text/html'].map(async (type) => (await item.getType(type)).text()));
  });
  expect(plain).toMatch(/^n\tf\t.*\n1\t'=1\+1\t007\t/s);
  expect(html).toMatch(/data-sheets-value="[^>]*>007</);

  await page.getByLabel('Rows to fetch').selectOption('100,000 rows');
  await runSql(page, 'SELECT a.n, b.n FROM my_db.numbers a, my_db.numbers b');
  await sees(page, '62,500 rows');
  expect(
    new Set(
      String(await download('Download CSV'))
        .trim()
        .split('\r\n'),
    ).size,
  ).toBe(62_501);
});
