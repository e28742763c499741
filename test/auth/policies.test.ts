/** Row policies, column grants and masks, as the users whom they bind meet them. */
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { type FakeS3, startFakeS3 } from '../support/fake-s3.ts';
import { basic, callCatalog } from '../support/iceberg-client.ts';
import { streamLoad } from '../support/stream-load.ts';

let cluster: TestCluster;
let made = 0;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['m', 'm'], frontendFlags: ['--query-history-interval', '3600'] });
  await cluster.query('CREATE DATABASE d; USE d');
});
afterAll(() => cluster.stop());

const root = (sql: string) => cluster.query(sql);
const joined = (rows: object[]): string[] => rows.map((row) => Object.values(row).map(String).join(' '));
const rootRows = async (sql: string) => joined(await root(sql));

/** Each grant is what stands between GRANT and TO. */
async function userWith(...grants: string[]) {
  const name = `user${++made}`;
  const all = ['USAGE_PRIV ON COMPUTE GROUP m', ...grants];
  await root([`CREATE USER ${name}`, ...all.map((grant) => `GRANT ${grant} TO ${name}`)].join(';'));
  const client = await cluster.connect({ user: name });
  await client.query('USE d').catch(() => {});
  const run = async (sql: string) => (await client.query(sql))[0] as Record<string, unknown>[];
  const rows = async (sql: string) => joined(await run(sql));
  const fails = (sql: string, message: string | RegExp = 'Access denied') =>
    expect(run(sql), sql).rejects.toThrow(message);
  return { name, client, run, rows, fails };
}

const ROWS = `(1, 'a', 10, 'ann@a.org'), (2, 'a', 20, 'Al-7@a.org'), (3, 'b', 70000, 'bo@b.org'), (4, NULL, 40, NULL)`;

async function table(clauses = ''): Promise<string> {
  const name = `t${++made}`;
  await root(`CREATE TABLE ${name} (id INT, tenant VARCHAR(9), amount INT, email VARCHAR(40)) ${clauses};
    INSERT INTO ${name} VALUES ${ROWS}`);
  return name;
}

const rowPolicy = (on: string, to: string, test: string, how = 'RESTRICTIVE', name = `p${++made}`) =>
  root(`CREATE ROW POLICY ${name} ON ${on} AS ${how} TO ${to} USING (${test})`);

const mask = (column: string, to: string, kind: string, name = `m${++made}`) =>
  root(`CREATE DATA MASK POLICY ${name} ON ${column} TO ${to} USING ${kind}`);

const accessTo = ({ endpoint }: FakeS3): string =>
  `'s3.endpoint' = '${endpoint}', 'use_path_style' = 'true', 's3.access_key' = 'k', 's3.secret_key' = 's'`;

/** A table, and a user with every privilege on its database, who sees rows 1 and 2. */
async function tenantOf(clauses = '') {
  const [t, user] = [await table(clauses), await userWith('ALL ON d.*')];
  await rowPolicy(t, user.name, "tenant = 'a'", 'RESTRICTIVE', 'own');
  return { t, user, ids: (from = t) => user.rows(`SELECT id FROM ${from} ORDER BY 1`) };
}

describe('a row policy', () => {
  test('holds wherever a query names its table', async () => {
    const { t, user } = await tenantOf();
    for (const [sql, expected] of [
      [`SELECT COUNT(*), MIN(id), MAX(amount) FROM ${t}`, ['2 1 20']],
      [`SELECT id FROM ${t} ORDER BY amount DESC LIMIT 1`, ['2']],
      [`SELECT id FROM ${t} WHERE id = 3 OR TRUE ORDER BY 1`, ['1', '2']],
      [`SELECT a.id, b.id AS later FROM ${t} a LEFT JOIN ${t} b ON b.id = a.id + 1 ORDER BY 1`, ['1 2', '2 null']],
      [`SELECT 3 IN (SELECT id FROM ${t}), EXISTS (SELECT * FROM ${t} WHERE tenant IS NULL)`, ['0 0']],
      [`SELECT (SELECT MAX(id) FROM ${t} i WHERE i.id > o.id) FROM ${t} o ORDER BY id`, ['2', 'null']],
      [`WITH w AS (SELECT id FROM ${t} GROUP BY id) SELECT COUNT(*) FROM w, w v`, ['4']],
      [`SELECT MAX(id) FROM (SELECT id FROM ${t} UNION ALL SELECT 0) u`, ['2']],
      [`SELECT COUNT(*) FROM ${t} FOR VERSION AS OF 1`, ['2']],
      [`SELECT /*+ SET_VAR(min_rows_to_distribute = 0) */ SUM(amount) FROM ${t}`, ['30']],
    ] as const) {
      expect(await user.rows(sql), sql).toEqual(expected);
    }
    expect(await rootRows(`SELECT COUNT(*) FROM ${t}`)).toEqual(['4']);
  });

  test('joins every restrictive one with any permissive one, of the user and their roles', async () => {
    const [t, user] = [await table(), await userWith('SELECT_PRIV ON d.*')];
    const ids = () => user.rows(`SELECT id FROM ${t} ORDER BY 1`);
    await root(`CREATE ROLE readers; GRANT readers TO ${user.name}`);
    await rowPolicy(t, 'ROLE readers', 'FALSE', 'PERMISSIVE');
    expect(await ids()).toEqual([]);
    await rowPolicy(t, user.name, "tenant = 'a'", 'PERMISSIVE');
    await rowPolicy(t, user.name, 'id % 2 = 1', 'PERMISSIVE');
    expect(await ids()).toEqual(['1', '2', '3']);
    await rowPolicy(t, 'ROLE readers', 'amount > 10', 'RESTRICTIVE', 'large');
    expect(await ids()).toEqual(['2', '3']);
    await root(`DROP ROW POLICY large ON ${t} FOR ROLE readers`);
    expect(await ids()).toEqual(['1', '2', '3']);
  });

  test('keeps hidden rows from expressions that can fail', async () => {
    const { t, user } = await tenantOf();
    const fails = 'CAST(amount AS SMALLINT)';
    await expect(root(`SELECT id FROM ${t} WHERE ${fails} > 0`)).rejects.toThrow('out of range');
    for (const sql of [
      `SELECT COUNT(*) FROM ${t} WHERE ${fails} > 0`,
      `SELECT COUNT(${fails}) FROM ${t}`,
      `SELECT COUNT(*) FROM ${t} JOIN (SELECT 10 n UNION ALL SELECT 20) v ON ${fails} = n`,
      `SELECT COUNT(*) FROM (SELECT 10 n UNION ALL SELECT 20) v WHERE n IN (SELECT ${fails} FROM ${t})`,
      `SELECT COUNT(*) FROM ${t} WHERE 'x' NOT REGEXP IF(email LIKE 'bo%', CONCAT('(', email), 'y')`,
      `SELECT COUNT(*) FROM (SELECT ${fails} n FROM ${t} GROUP BY 1) g WHERE n > 0`,
      `SELECT COUNT(*) FROM (SELECT id FROM ${t} ORDER BY ${fails} LIMIT 3) l`,
    ]) {
      expect(await user.rows(sql), sql).toEqual(['2']);
    }
    expect(await user.run(`DELETE FROM ${t} WHERE ${fails} < 0`)).toMatchObject({ affectedRows: 0 });
  });

  test('holds on paths into JSON, which are cached for all rows', async () => {
    const user = await userWith('SELECT_PRIV ON d.*');
    await root(`CREATE TABLE docs (id INT, doc JSON);
      INSERT INTO docs VALUES (1, '{"org":"a","n":1}'), (2, '{"org":"b","n":70000}')`);
    const sum = "SELECT SUM(CAST(doc->>'$.n' AS INT)) FROM docs WHERE doc->>'$.n' > 0";
    expect(await rootRows(sum)).toEqual(['70001']);
    await rowPolicy('docs', user.name, "doc->>'$.org' = 'a'");
    expect(await user.rows(sum)).toEqual(['1']);
    await mask('docs.doc', user.name, 'MASK_NULL');
    expect(await user.rows(sum)).toEqual(['null']);
  });

  test('knows its user and the time, and nothing that a session can set', async () => {
    const [ann, bob] = [await userWith('SELECT_PRIV ON d.*'), await userWith('SELECT_PRIV ON d.*')];
    await root(`CREATE TABLE notes (owner STRING, at BIGINT); CREATE ROLE writers;
      INSERT INTO notes VALUES ('${ann.name}', 3600), ('${bob.name}', 3601), ('${ann.name}', 0);
      GRANT writers TO ${ann.name}; GRANT writers TO ${bob.name}; SET time_zone = '+00:00'`);
    await rowPolicy('notes', 'ROLE writers', "owner = REGEXP_EXTRACT(CURRENT_USER(), '^.(.*).@', 1)");
    await rowPolicy('notes', 'ROLE writers', "FROM_UNIXTIME(at) >= '1970-01-01 01:00:00'");
    await ann.run("SET time_zone = '+08:00'");
    for (let round = 0; round < 3; round++) {
      expect(await ann.rows('SELECT at FROM notes WHERE at >= 0')).toEqual(['3600']);
      expect(await bob.rows('SELECT at FROM notes WHERE at >= 0')).toEqual(['3601']);
    }
    await rowPolicy('notes', bob.name, 'at > UNIX_TIMESTAMP()');
    expect(await bob.rows('SELECT at FROM notes')).toEqual([]);
  });

  test.each([
    ['at > @since', 'only CURRENT_USER() and the time'],
    ['owner = DATABASE()', 'only CURRENT_USER() and the time'],
    ['RAND() < 0.5', 'chance'],
    ['at IN (SELECT 1)', 'subquery'],
    ['SUM(at) > 0', /aggregate|group/i],
    ['missing = 1', "Unknown column 'missing'"],
    ["'x' REGEXP owner", 'could quote it'],
  ])('cannot be %s', async (test, message) => {
    await expect(rowPolicy('notes', 'ROLE writers', test)).rejects.toThrow(message);
  });

  test('reaches kept plans, prepared statements and open transactions at once', async () => {
    const [t, user] = [await table(), await userWith('SELECT_PRIV ON d.*')];
    const seen = async () => [
      ...(await user.rows(`SELECT COUNT(*) FROM ${t} WHERE id = 3`)),
      ...joined((await user.client.execute(`SELECT COUNT(*) FROM ${t} WHERE id = ?`, [3]))[0] as object[]),
    ];
    await user.run('BEGIN');
    for (let round = 0; round < 3; round++) expect(await seen()).toEqual(['1', '1']);
    await rowPolicy(t, user.name, 'id < 3', 'PERMISSIVE', 'few');
    for (let round = 0; round < 3; round++) expect(await seen()).toEqual(['0', '0']);
    expect(await rootRows(`SELECT COUNT(*) FROM ${t} WHERE id = 3`)).toEqual(['1']);
    await root(`DROP ROW POLICY few ON ${t}`);
    expect(await seen()).toEqual(['1', '1']);
  });

  test('leaves no count, bound or partition of hidden rows in plans and listings', async () => {
    const { t, user } = await tenantOf('PARTITION BY (tenant)');
    await mask(`${t}.email`, user.name, "(SHA2(CONCAT('pepper', email), 256))");
    const plan = (id: number) => user.rows(`EXPLAIN VERBOSE SELECT email FROM ${t} WHERE id = ${id}`);
    const text = (await plan(3)).join('\n');
    expect(text.replace('id = 3', 'id = 9')).toBe((await plan(9)).join('\n'));
    expect(text).toMatch(/masked\(email\).*Barrier.*row_policy\(tenant\)/s);
    expect(text).not.toMatch(/pepper|'a'/);
    const analyzed = (await user.rows(`EXPLAIN ANALYZE SELECT id FROM ${t}`)).join('\n');
    expect(analyzed).toContain('Result rows: 2');
    expect(analyzed).not.toMatch(/rows: [134]|Scanned|estimated|Cache/);

    const where = `WHERE TABLE_NAME = '${t}'`;
    expect(await user.rows(`SELECT TABLE_ROWS, DATA_LENGTH FROM information_schema.tables ${where}`)).toEqual([
      'null null',
    ]);
    expect(await user.rows(`SELECT * FROM information_schema.partitions ${where}`)).toEqual([]);
    expect(
      await user.rows(`SELECT DISTINCT ADDED_ROWS, TABLE_ROWS FROM information_schema.table_history ${where}`),
    ).toEqual(['null null']);
    expect(await user.run(`SHOW HISTORY FROM ${t} LIMIT 1`)).toMatchObject([{ Version: 1, RowCount: null }]);
    expect(await user.rows(`SHOW DATA FROM ${t}`)).toHaveLength(1);
    await user.fails(`SHOW PARTITIONS FROM ${t}`);
    await user.fails(`SELECT id FROM ${t} PARTITION (pb)`, 'use WHERE');
    await user.fails(`CREATE TABLE twin LIKE ${t}`);
    const audited = `SELECT DISTINCT SCAN_ROWS, BACKENDS FROM information_schema.audit_log WHERE \`SQL\` LIKE 'EXPLAIN ANALYZE%'`;
    expect(await user.rows(audited)).toEqual(['null null']);
    await root('CALL flush_audit_log()');
    const recorded = 'SELECT COUNT(*) > 0, MAX(SCAN_ROWS), MAX(BACKENDS) FROM information_schema.query_history';
    expect(await user.rows(`${recorded} WHERE \`SQL\` LIKE 'EXPLAIN ANALYZE%'`)).toEqual(['1 null null']);
  });

  test('holds in a partition that is named, if that tells nothing', async () => {
    const { t, user, ids } = await tenantOf(
      'PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (2), PARTITION high VALUES LESS THAN (9))',
    );
    expect(await ids(`${t} PARTITION (high)`)).toEqual(['2']);
    expect((await user.rows(`EXPLAIN SELECT id FROM ${t} PARTITION (high)`)).join()).toContain('splits: 0 of 0');
    expect((await user.rows(`SHOW CREATE TABLE ${t}`)).join()).not.toContain('high');
  });
});

describe('views', () => {
  test("apply the reader's policies, and every definer's", async () => {
    const { t, user, ids } = await tenantOf();
    const friend = await userWith();
    await root(`CREATE VIEW whole AS SELECT * FROM ${t}`);
    expect(await ids('whole')).toEqual(['1', '2']);
    await user.run('CREATE VIEW lent AS SELECT * FROM whole');
    await root(`GRANT SELECT_PRIV ON d.lent TO ${friend.name}`);
    expect(await friend.rows('SELECT id FROM d.lent ORDER BY 1')).toEqual(['1', '2']);
    expect(await rootRows('SELECT (SELECT COUNT(*) FROM whole), (SELECT COUNT(*) FROM lent)')).toEqual(['4 2']);
    await rowPolicy(t, friend.name, 'id > 1');
    await mask(`${t}.email`, user.name, 'MASK_SHOW_FIRST_4');
    expect(await friend.rows('SELECT id, email FROM d.lent')).toEqual(['2 Al-7XXXXXX']);
    await user.run('CREATE TABLE copied AS SELECT * FROM whole');
    expect(await rootRows('SELECT MAX(id), MAX(email) FROM copied')).toEqual(['2 ann@XXXXX']);
  });

  test('take policies and column grants of their own', async () => {
    const t = await table();
    await root(`CREATE VIEW totals AS SELECT tenant, SUM(amount) AS total, MIN(email) AS email FROM ${t} GROUP BY 1`);
    const user = await userWith('SELECT_PRIV(total) ON d.totals');
    await rowPolicy('totals', user.name, "tenant = 'a'");
    expect(await user.rows('SELECT total FROM totals')).toEqual(['30']);
    await root(`ALTER VIEW totals AS SELECT 'a' AS email, SUM(id) AS total, tenant FROM ${t} GROUP BY 3`);
    expect(await user.rows('SELECT total FROM totals')).toEqual(['3']);
    await user.fails('SELECT email FROM totals');
    await expect(root('ALTER VIEW totals AS SELECT 1 AS total')).rejects.toThrow("needs the column 'tenant'");
  });

  test("that are materialized are closed to those whom their sources' policies bind", async () => {
    const [t, user, other] = [await table(), await userWith('ALL ON d.*'), await userWith('SELECT_PRIV ON d.*')];
    const materialize = async (name: string, query: string, run: (sql: string) => Promise<unknown> = root) => {
      await run(`CREATE MATERIALIZED VIEW ${name} BUILD DEFERRED AS ${query}`);
      await run(`REFRESH MATERIALIZED VIEW ${name} WITH SYNC MODE`);
    };
    await materialize('sums', `SELECT tenant, SUM(amount) AS total FROM ${t} GROUP BY 1`);
    await materialize('mine', `SELECT COUNT(*) AS n FROM ${t}`, user.run);
    await mask(`${t}.email`, user.name, 'MASK_NULL');
    expect(await user.rows('SELECT COUNT(*) FROM sums')).toEqual(['3']);
    await rowPolicy(t, user.name, "tenant = 'a'", 'RESTRICTIVE', 'own');
    await materialize('grand', 'SELECT SUM(total) AS total FROM sums');
    await materialize('emails', `SELECT tenant, email FROM ${t}`);
    await root('CREATE VIEW over_sums AS SELECT * FROM sums');
    for (const name of ['sums', 'grand', 'over_sums', 'sums FOR VERSION AS OF 1'])
      await user.fails(`SELECT * FROM ${name}`);
    expect(await other.rows('SELECT total FROM grand')).toEqual(['70070']);

    await user.run('REFRESH MATERIALIZED VIEW mine WITH SYNC MODE');
    expect(await user.rows('SELECT n FROM mine')).toEqual(['2']);
    for (const name of ['sums', 'emails']) await rowPolicy(name, user.name, "tenant = 'a'");
    expect(await user.rows('SELECT total FROM sums')).toEqual(['30']);
    await user.fails('SELECT email FROM emails');
    await mask('emails.email', user.name, 'MASK_NULL');
    expect(await user.rows('SELECT email FROM emails')).toEqual(['null', 'null']);

    await materialize('counted', `SELECT COUNT(*) AS n FROM ${t}`);
    await root(`DROP ROW POLICY own ON ${t}`);
    expect(await user.rows('SELECT n FROM counted')).toEqual(['4']);
    await rowPolicy(t, user.name, 'FALSE');
    await root(`DROP TABLE ${t} FORCE`);
    await user.fails('SELECT n FROM counted');
  });
});

test('the refreshes of a closed view tell nothing of its rows, from the first on', async () => {
  const { t, user } = await tenantOf('PARTITION BY (tenant)');
  await root(`CREATE MATERIALIZED VIEW listed BUILD DEFERRED PARTITION BY (tenant) AS SELECT tenant, id FROM ${t};
    CREATE MATERIALIZED VIEW failing BUILD DEFERRED AS SELECT CAST(amount AS SMALLINT) AS n FROM ${t};
    GRANT SHOW_VIEW_PRIV ON d.* TO ${user.name}`);
  const refresh = (name: string) => `REFRESH MATERIALIZED VIEW ${name} WITH SYNC MODE`;
  for (const name of ['listed', 'failing']) await user.fails(refresh(name));
  await root(refresh('listed'));
  await expect(root(refresh('failing'))).rejects.toThrow('out of range');
  const runs = `SELECT ERROR_MESSAGE, EXTRA_MESSAGE FROM information_schema.task_runs WHERE DEFINITION LIKE '%${t}'`;
  expect((await rootRows(runs)).sort().join()).toMatch(/"rows":4.*"pb".*out of range/);
  expect((await user.rows(runs)).sort()).toEqual([' null', expect.stringMatching(/so is its error null$/)]);
});

describe('a mask', () => {
  test.each([
    ['MASK_REDACT', "'Zoë 李-42'", 'Xxx x-00'],
    ['MASK_SHOW_LAST_4', '13812345678', 'XXXXXXX5678'],
    ['MASK_SHOW_FIRST_4', "'héllo wörld'", 'héllXXXXXXX'],
    ['MASK_HASH', "'abc'", 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'],
    ['MASK_NULL', '[1, 2]', 'null'],
    ['MASK_DATE_SHOW_YEAR', "DATE '2024-05-06'", '2024-01-01'],
    ['MASK_DEFAULT', '12.5', '0.0'],
    ['MASK_DEFAULT', "CAST('2024-05-06 07:08:09' AS DATETIME)", '1970-01-01 00:00:00'],
    ['MASK_NONE', "'open'", 'open'],
    ["(CONCAT('***@', SPLIT_PART(c, '@', 2)))", "'ann@a.org'", '***@a.org'],
    ['(ROUND(c, -3))', '12345', '12000'],
  ])('%s shows %s as %s', async (kind, value, shown) => {
    const [t, user] = [`t${++made}`, await userWith('SELECT_PRIV ON d.*')];
    await root(`CREATE TABLE ${t} AS SELECT 1 AS id, ${value} AS c`);
    await mask(`internal.d.${t}.c`, user.name, kind);
    expect(await user.rows(`SELECT c FROM ${t}`)).toEqual([shown]);
  });

  test('is all that conditions, joins, groups and errors see', async () => {
    const [t, user] = [await table(), await userWith('SELECT_PRIV ON d.*')];
    await mask(`${t}.email`, user.name, "('hidden')");
    await mask(`${t}.amount`, user.name, '(IF(id = 1, amount, 0))');
    await rowPolicy(t, user.name, 'email IS NOT NULL');
    for (const [sql, expected] of [
      [`SELECT COUNT(*) FROM ${t} WHERE email LIKE 'a%' OR amount > 10`, ['0']],
      [`SELECT email, MAX(amount), SUM(CAST(amount AS TINYINT)) FROM ${t} GROUP BY 1`, ['hidden 10 10']],
      [`SELECT COUNT(*) FROM ${t} a JOIN ${t} b USING (email)`, ['9']],
      [`SELECT n, email FROM (SELECT 9 n) v LEFT JOIN ${t} ON id = n`, ['9 null']],
      [`SELECT * FROM ${t} FOR VERSION AS OF 1 WHERE id = 3`, ['3 b 0 hidden']],
    ] as const) {
      expect(await user.rows(sql), sql).toEqual(expected);
    }
    await user.fails(`SELECT 'x' REGEXP CONCAT('(', email) FROM ${t}`, '(hidden');
  });

  test('of the highest level wins, and rivals leave NULL', async () => {
    const [t, user] = [await table(), await userWith('SELECT_PRIV ON d.*')];
    const email = () => user.rows(`SELECT email FROM ${t} WHERE id = 1`);
    await mask(`${t}.email`, user.name, 'MASK_REDACT');
    await mask(`${t}.email`, user.name, 'MASK_NONE');
    expect(await email()).toEqual(['xxx@x.xxx']);
    await mask(`${t}.email`, user.name, 'MASK_SHOW_LAST_4');
    expect(await email()).toEqual(['null']);
    await mask(`${t}.email`, user.name, 'MASK_NONE LEVEL 1', 'unmasked');
    expect(await email()).toEqual(['ann@a.org']);
    await root('DROP DATA MASK POLICY unmasked');
    expect(await email()).toEqual(['null']);
    await expect(mask(`${t}.email`, user.name, 'MASK_DATE_SHOW_YEAR')).rejects.toThrow('does not suit');
    await expect(mask(`${t}.email`, user.name, 'MASK_ALL')).rejects.toThrow('Unknown mask');
  });

  test('covers the columns that are generated from its own', async () => {
    const user = await userWith('ALL ON d.*');
    await root(`CREATE TABLE cards (pan STRING, note STRING, bin STRING AS (CONCAT(LEFT(pan, 6), note)));
      INSERT INTO cards VALUES ('4111111111111111', '')`);
    await mask('cards.pan', user.name, 'MASK_SHOW_LAST_4');
    expect(await user.rows('SELECT pan, bin FROM cards')).toEqual(['XXXXXXXXXXXX1111 null']);
    await user.fails("UPDATE cards SET note = 'x'", 'you cannot change it');
    await mask('cards.bin', user.name, 'MASK_NONE');
    expect(await user.rows('SELECT bin FROM cards')).toEqual(['411111']);
    await user.fails("UPDATE cards SET note = 'x'", 'you cannot change it');
  });
});

describe('a column grant', () => {
  test('opens those columns and no others', async () => {
    const t = await table();
    const user = await userWith(`SELECT_PRIV(id, AMOUNT), LOAD_PRIV ON internal.d.${t}`);
    await rowPolicy(t, user.name, "tenant = 'a'");
    expect(await user.rows(`SELECT COUNT(*), SUM(amount) FROM ${t} WHERE id > 0`)).toEqual(['2 30']);
    expect(await user.rows(`SELECT * EXCEPT (tenant, email) FROM ${t} WHERE id = 1`)).toEqual(['1 10']);
    for (const sql of [
      `SELECT * FROM ${t}`,
      `SELECT id FROM ${t} WHERE email > ''`,
      `SELECT id FROM ${t} ORDER BY email`,
      `SELECT a.id FROM ${t} a NATURAL JOIN ${t} b`,
      `SELECT email FROM ${t} FOR VERSION AS OF 1`,
      `DELETE FROM ${t} WHERE email > ''`,
      `UPDATE ${t} SET amount = LENGTH(email)`,
    ]) {
      await user.fails(sql, /this needs SELECT_PRIV\(`(tenant|email)`\)/);
    }
    await user.fails(`UPDATE ${t} SET email = ''`, 'you cannot change it');
    await user.run(`UPDATE ${t} SET amount = amount + 1 WHERE id = 1`);
    expect(await rootRows(`SELECT * FROM ${t} WHERE id = 1`)).toEqual(['1 a 11 ann@a.org']);
    expect((await user.run('SHOW GRANTS'))[0]?.TablePrivs).toBe(
      `internal.d.${t}: Load_priv,Select_priv(\`amount\`),Select_priv(\`id\`)`,
    );
    expect(await user.rows('SELECT COLUMN_NAME FROM information_schema.column_privileges ORDER BY 1')).toEqual([
      'amount',
      'id',
    ]);
    await root(`REVOKE SELECT_PRIV(amount) ON d.${t} FROM ${user.name}`);
    await user.fails(`SELECT amount FROM ${t}`);
  });

  test("is needed on a key table's sequence to load it", async () => {
    const t = await table(`UNIQUE KEY (id) PROPERTIES ('function_column.sequence_col' = 'amount')`);
    const user = await userWith(`SELECT_PRIV(id, tenant), LOAD_PRIV ON d.${t}`);
    await user.fails(`INSERT INTO ${t} VALUES (1, 'z', 15, '')`, 'SELECT_PRIV(`amount`)');
    await root(`GRANT SELECT_PRIV(amount) ON d.${t} TO ${user.name}`);
    await user.run(`INSERT INTO ${t} VALUES (1, 'z', 15, '')`);
    expect(await user.rows(`SELECT tenant FROM ${t} WHERE id = 1`)).toEqual(['z']);
  });

  test('follows its column, and goes with it', async () => {
    const t = await table();
    const user = await userWith(`SELECT_PRIV(id, tenant) ON d.${t}`, 'CREATE_PRIV, SELECT_PRIV ON d.own_view');
    await user.run(`CREATE VIEW own_view AS SELECT id FROM ${t}`);
    await root(`ALTER TABLE ${t} RENAME COLUMN tenant org; ALTER TABLE ${t} RENAME COLUMN email tenant`);
    expect(await user.rows(`SELECT org FROM ${t} WHERE id = 1`)).toEqual(['a']);
    await user.fails(`SELECT tenant FROM ${t}`);
    await root(`ALTER TABLE ${t} DROP COLUMN org; ALTER TABLE ${t} RENAME COLUMN tenant org`);
    await user.fails(`SELECT org FROM ${t}`);
    await root(
      `GRANT SELECT_PRIV(amount) ON d.${t} TO ${user.name}; REVOKE SELECT_PRIV(id) ON d.${t} FROM ${user.name}`,
    );
    await user.fails('SELECT * FROM own_view', 'may no longer read its columns');
  });

  test.each([
    ['LOAD_PRIV(at) ON d.notes', 'Only SELECT_PRIV'],
    ['SELECT_PRIV(at) ON d.*', 'must name their table'],
    ['SELECT_PRIV(missing) ON d.notes', "Unknown column 'missing'"],
  ])('cannot be %s', async (grant, message) => {
    await expect(root(`GRANT ${grant} TO ROLE writers`)).rejects.toThrow(message);
  });
});

describe('writes', () => {
  test('change only the rows that their user sees, and keep masked values', async () => {
    const { t, user } = await tenantOf();
    await mask(`${t}.email`, user.name, 'MASK_NULL');
    await user.run(`UPDATE ${t} SET amount = COALESCE(LENGTH(email), (SELECT MAX(id) FROM ${t}))`);
    await user.run(`MERGE INTO ${t} USING (SELECT 2 n UNION ALL SELECT 3) s ON id = n
      WHEN MATCHED THEN UPDATE SET amount = 5 WHEN NOT MATCHED THEN INSERT VALUES (n + 2, 'a', 0, 'new')`);
    const all = ['1 a 2 ann@a.org', '2 a 5 Al-7@a.org', '3 b 70000 bo@b.org', '4 null 40 null', '5 a 0 new'];
    expect(await rootRows(`SELECT * FROM ${t} ORDER BY id`)).toEqual(all);
    await user.fails(`UPDATE ${t} SET email = 'ann@a.org'`, 'you cannot change it');
    await user.fails(`UPDATE ${t} SET amount = 0 ORDER BY 5 LIMIT 1`, 'not their positions');
    await user.fails(`UPDATE ${t} SET amount = 0 ORDER BY \`#4\` LIMIT 1`, 'Unknown column');
    await user.run('BEGIN');
    expect(await user.rows(`SELECT email FROM ${t} WHERE id = 1 FOR UPDATE`)).toEqual(['null']);
    await user.run('COMMIT');
    expect(await rootRows(`SELECT * FROM ${t} ORDER BY id`)).toEqual(all);
    expect(await user.run(`DELETE FROM ${t}`)).toMatchObject({ affectedRows: 3 });
    expect(await rootRows(`SELECT id FROM ${t} ORDER BY id`)).toEqual(['3', '4']);
  });

  test('add only rows that their user would see', async () => {
    const { t, user } = await tenantOf();
    const message = 'a row policy would hide this row';
    const inserts = [5, 6, 7].flatMap((id) => [
      root(`INSERT INTO ${t} (id, tenant) VALUES (${id}, 'b')`),
      user.fails(`INSERT INTO ${t} (id, tenant) VALUES (0, 'b')`, message),
    ]);
    await Promise.all(inserts);
    await user.fails(`INSERT INTO ${t} (id) SELECT 0`, message);
    await user.fails(`UPDATE ${t} SET tenant = 'b', id = 0`, message);
    await user.run('BEGIN');
    await user.fails(`INSERT INTO ${t} (id, tenant) VALUES (0, 'b')`, message);
    await user.run(`INSERT INTO ${t} (id, tenant) VALUES (8, 'a')`);
    await user.run('COMMIT');
    for (const group_commit of ['off_mode', 'sync_mode']) {
      const headers = { user: `${user.name}:`, max_filter_ratio: '0.5', group_commit };
      const reply = await streamLoad(cluster, `d.${t}`, '9\ta\t1\tx\n0\tb\t1\tx\n', headers);
      expect(reply).toMatchObject({ Status: 'Success', NumberLoadedRows: 1, NumberFilteredRows: 1 });
    }
    expect((await rootRows(`SELECT id FROM ${t} ORDER BY id`)).join('')).toBe('1234567899');
  });

  test('never meet a hidden row by its key', async () => {
    const byId = await tenantOf('UNIQUE KEY (id)');
    await byId.user.fails(`INSERT INTO ${byId.t} VALUES (3, 'a', 0, '')`, 'outside the key');
    await byId.user.fails(
      `MERGE INTO ${byId.t} USING (SELECT 3 n) s ON id = n WHEN NOT MATCHED THEN INSERT VALUES (n, 'a', 0, '')`,
      'outside the key',
    );
    expect(await byId.user.run(`UPDATE ${byId.t} SET amount = 0`)).toMatchObject({ affectedRows: 2 });

    const { t, user } = await tenantOf('UNIQUE KEY (id, tenant)');
    await user.run(`INSERT INTO ${t} VALUES (1, 'a', 0, 'new'), (3, 'a', 0, 'new')`);
    await user.fails(`INSERT INTO ${t} VALUES (3, 'b', 0, '')`, 'a row policy would hide');
    const headers = { user: `${user.name}:`, merge_type: 'DELETE' };
    expect(await streamLoad(cluster, `d.${t}`, '3\tb\t0\tx\n', headers)).toMatchObject({ Status: 'Fail' });
    await user.run('SET enable_unique_key_partial_update = true');
    await user.run(`INSERT INTO ${t} (id, tenant, amount) VALUES (1, 'a', 7)`);
    await mask(`${t}.email`, user.name, 'MASK_NULL');
    await user.fails(`INSERT INTO ${t} (id, tenant, amount) VALUES (1, 'a', 8)`, 'masked values');
    const rows = await rootRows(`SELECT * FROM ${t} WHERE id IN (1, 3) ORDER BY id, tenant`);
    expect(rows).toEqual(['1 a 7 new', '3 a 0 new', '3 b 70000 bo@b.org']);
  });

  test('quote no masked value of a partition', async () => {
    const [t, user] = [await table(), await userWith('ALL ON d.*')];
    await root(`CREATE TABLE parted PARTITION BY LIST (email, id) (PARTITION one VALUES IN (('ann@a.org', 1)))
      AS SELECT * FROM ${t} WHERE id = 1`);
    await mask('parted.email', user.name, 'MASK_NULL');
    await user.fails('UPDATE parted SET id = 2', 'you cannot change it');
    expect(await user.run('UPDATE parted SET amount = 2')).toMatchObject({ affectedRows: 1 });
  });

  test("show neither a policy's text nor what their keys have met", async () => {
    const [plain, keyed] = [await table(), await table('UNIQUE KEY (id)')];
    const user = await userWith('ALL ON d.*');
    for (const t of [plain, keyed]) await rowPolicy(t, user.name, 'id <> 3');
    await user.run('CREATE TABLE fresh AS SELECT 2 AS id');
    await user.run('SET auto_profile_threshold_ms = 0');
    for (const t of [plain, keyed]) {
      await user.run(`INSERT INTO ${t} (id) SELECT id FROM fresh`);
      await user.run(`INSERT INTO ${t} (id) VALUES (2)`);
      await user.run('BEGIN');
      await user.run(`INSERT INTO ${t} (id) VALUES (2)`);
      await user.run('COMMIT');
    }
    const shown = `SELECT \`SQL\` FROM information_schema.recent_queries
      WHERE \`SQL\` REGEXP '^(INSERT|COMMIT)' AND (HAS_PROFILE OR SCAN_ROWS > 0)`;
    expect(await user.rows(shown)).toEqual([]);
    expect(await rootRows(`${shown} AND USER = '${user.name}'`)).toContain(
      `INSERT INTO ${plain} (id) SELECT id FROM fresh`,
    );
  });

  test('of a Broker Load are checked as its owner is', async () => {
    const { t, user } = await tenantOf();
    const store = await startFakeS3();
    onTestFinished(() => store.close());
    store.objects.set('bucket/rows.csv', Buffer.from('5\ta\t1\tx\n6\tb\t1\tx\n'));
    await root(`SET GLOBAL s3_allowed_endpoints = '${store.endpoint}'`);
    await user.run(`LOAD LABEL mixed (DATA INFILE ('s3://bucket/rows.csv') INTO TABLE ${t})
      WITH S3 (${accessTo(store)}) PROPERTIES ('max_filter_ratio' = '0.5')`);
    await expect.poll(() => user.run('SHOW LOAD'), { timeout: 60_000 }).toMatchObject([{ State: 'FINISHED' }]);
    expect(await rootRows(`SELECT id FROM ${t} WHERE id > 4`)).toEqual(['5']);
  });

  test('of a job are bound as its owner is', async () => {
    const { t, user } = await tenantOf();
    await root('CREATE TABLE collected (id INT)');
    await user.run(`CREATE JOB collect ON SCHEDULE AT CURRENT_TIMESTAMP DO INSERT INTO collected SELECT id FROM ${t}`);
    await expect.poll(() => rootRows('SELECT id FROM collected ORDER BY 1'), { timeout: 60_000 }).toEqual(['1', '2']);
  });

  test('on a whole table, and whatever could lift a policy, are refused', async () => {
    const { t, user } = await tenantOf();
    const other = await table();
    await root(`GRANT GRANT_PRIV ON *.* TO ${user.name}`);
    for (const sql of [
      `TRUNCATE TABLE ${t}`,
      `INSERT OVERWRITE TABLE ${t} SELECT * FROM ${t}`,
      `RESTORE TABLE ${t} TO VERSION AS OF 0`,
      `ALTER TABLE ${t} RENAME COLUMN tenant org`,
      `ALTER TABLE ${other} REPLACE WITH TABLE ${t}`,
      `CREATE OR REPLACE TABLE ${t} (id INT)`,
      `DROP TABLE ${t}`,
      'DROP DATABASE d',
      `DROP ROW POLICY own ON ${t}`,
      `CREATE ROW POLICY more ON ${t} AS PERMISSIVE TO ${user.name} USING (TRUE)`,
      'GRANT SELECT_PRIV ON d.* TO ROLE writers',
      'CREATE USER second_self',
    ]) {
      await user.fails(sql, 'a policy hides some of it');
    }
    await user.fails('DROP ROW POLICY own', /Several tables|does not exist/);
    await user.run(`GRANT SELECT_PRIV ON d.${other} TO ROLE writers`);
  });
});

describe('what leaves the cluster', () => {
  test('by an export is filtered and masked', async () => {
    const { t, user } = await tenantOf();
    await mask(`${t}.email`, user.name, 'MASK_REDACT');
    const store = await startFakeS3();
    onTestFinished(() => store.close());
    await root(`SET GLOBAL s3_allowed_endpoints = '${store.endpoint}'`);
    const to = `${accessTo(store)}, 'format' = 'csv'`;
    await user.run(`SELECT * FROM ${t} INTO OUTFILE 's3://bucket/a/' PROPERTIES (${to})`);
    await user.run(`INSERT INTO FILES('path' = 's3://bucket/b/', ${to}) SELECT * FROM ${t}`);
    await user.run(`EXPORT TABLE ${t} TO 's3://bucket/c/' PROPERTIES (${to})`);
    await expect.poll(() => user.run('SHOW EXPORT'), { timeout: 60_000 }).toMatchObject([{ State: 'FINISHED' }]);
    for (const folder of ['a', 'b', 'c']) {
      const files = [...store.objects].filter(([path]) => path.startsWith(`bucket/${folder}/`));
      expect(files.map(([, bytes]) => bytes).join('')).toBe('1\ta\t10\txxx@x.xxx\n2\ta\t20\tXx-0@x.xxx\n');
    }
  });

  test('by the Iceberg catalog is only a table that its user sees whole', async () => {
    const { t, user } = await tenantOf();
    const [open, masked, narrow] = [await table(), await table(), await table()];
    const columnist = await userWith(`SELECT_PRIV(id) ON d.${narrow}`);
    await mask(`${masked}.email`, user.name, 'MASK_NULL');
    await root(`CREATE MATERIALIZED VIEW published BUILD DEFERRED AS SELECT id FROM ${t};
      REFRESH MATERIALIZED VIEW published WITH SYNC MODE`);
    const call = (name: string, path: string) =>
      callCatalog(cluster.frontend, `namespaces/d/tables${path}`, { headers: { authorization: basic(`${name}:`) } });
    const listed = (await call(user.name, '')).body.identifiers.map(({ name }: { name: string }) => name);
    expect([open, t, masked, 'published'].filter((name) => listed.includes(name))).toEqual([open]);
    expect((await call(user.name, `/${open}`)).status).toBe(200);
    for (const name of [t, masked, 'published']) expect((await call(user.name, `/${name}`)).status, name).toBe(403);
    expect((await call(columnist.name, `/${narrow}`)).status).toBe(403);
  });
});

describe('policies follow', () => {
  test('a table that is renamed, dropped and recovered, and no later one of its name', async () => {
    const { t, ids } = await tenantOf();
    await root(`ALTER TABLE ${t} RENAME moved`);
    expect(await ids('moved')).toEqual(['1', '2']);
    await root('DROP TABLE moved; CREATE TABLE moved AS SELECT 9 AS id; RECOVER TABLE moved AS back');
    expect([await ids('moved'), await ids('back')]).toEqual([['9'], ['1', '2']]);
  });

  test('a name that is replaced or swapped, and the rows that leave it', async () => {
    const { t, user, ids } = await tenantOf();
    await root(`CREATE OR REPLACE TABLE ${t} AS SELECT email, amount, tenant, id FROM ${t}`);
    expect(await ids()).toEqual(['1', '2']);
    await expect(root(`CREATE OR REPLACE TABLE ${t} (id INT)`)).rejects.toThrow("needs the column 'tenant'");
    const staging = await table();
    await root(`ALTER TABLE ${t} SWAP WITH ${staging}`);
    expect([await ids(), await ids(staging)].join('|')).toBe('1,2|1,2');
    await root(`DROP ROW POLICY own ON ${t}`);
    await rowPolicy(t, user.name, 'id = 3');
    await root(`ALTER TABLE ${staging} SWAP WITH ${t}`);
    expect([await ids(), await ids(staging)].join('|')).toBe('3|3');
    const guarded = await table();
    await mask(`${guarded}.email`, user.name, 'MASK_NULL');
    await expect(root(`ALTER TABLE ${t} SWAP WITH ${guarded}`)).rejects.toThrow('has no counterpart');
  });

  test('a column, which cannot go or change its kind', async () => {
    const { t, user, ids } = await tenantOf();
    await rowPolicy(t, user.name, 'amount < 15');
    await mask(`${t}.email`, user.name, 'MASK_REDACT');
    await root(`ALTER TABLE ${t} RENAME COLUMN tenant org; ALTER TABLE ${t} RENAME COLUMN email tenant;
      ALTER TABLE ${t} MODIFY COLUMN amount BIGINT`);
    expect(await user.rows(`SELECT * FROM ${t}`)).toEqual(['1 a 10 xxx@x.xxx']);
    await expect(root(`ALTER TABLE ${t} DROP COLUMN org`)).rejects.toThrow("Row policy 'own'");
    await expect(root(`ALTER TABLE ${t} MODIFY COLUMN amount STRING`)).rejects.toThrow('to be an integer');
    await root(`ALTER TABLE ${t} DROP COLUMN tenant`);
    expect(await ids()).toEqual(['1']);
    expect(await root(`SHOW DATA MASK POLICY FOR ${user.name}`)).toEqual([]);
    expect((await root(`SHOW ROW POLICY FOR ${user.name}`))[0]).toEqual({
      ...{ PolicyName: 'own', CatalogName: 'internal', DbName: 'd', TableName: t, Type: 'ROW' },
      ...{ FilterType: 'RESTRICTIVE', WherePredicate: "tenant = 'a' -- `tenant` is now `org`" },
      ...{ User: `'${user.name}'@'%'`, Role: null },
    });
    expect(await user.run('SHOW ROW POLICY')).toMatchObject([{ WherePredicate: null }, { WherePredicate: null }]);
  });

  test('no new user with the name of a dropped one', async () => {
    const { t, user } = await tenantOf();
    await expect(rowPolicy(t, user.name, 'TRUE', 'PERMISSIVE', 'own')).rejects.toThrow('already exists');
    await rowPolicy(t, user.name, 'TRUE', 'PERMISSIVE', 'IF NOT EXISTS own');
    await expect(rowPolicy(t, 'root', 'FALSE')).rejects.toThrow('no policy binds an admin');
    await expect(rowPolicy(t, 'nobody', 'FALSE')).rejects.toThrow('does not exist');
    await root(`DROP USER ${user.name}; CREATE USER ${user.name}`);
    expect(await root(`SHOW ROW POLICY FOR ${user.name}`)).toEqual([]);
    await expect(root(`DROP ROW POLICY own ON ${t}`)).rejects.toThrow('does not exist');
    await root(`DROP ROW POLICY IF EXISTS own ON ${t}`);
  });
});
