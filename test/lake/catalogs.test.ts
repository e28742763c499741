/** Outside catalogs: statements, grants, endpoints, secrets and refusals, against stand-ins for the catalog and for S3. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { boundBytes } from '../../src/common/iceberg/bounds.ts';
import { DELETED_PATH_ID, DELETED_POSITION_ID, type Field } from '../../src/common/iceberg/metadata.ts';
import { MAX_CATALOG_REPLY_BYTES } from '../../src/common/limits.ts';
import { duckdb } from '../load/support.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { type FakeS3, startFakeS3 } from '../support/fake-s3.ts';
import { type ListedFile, StandInTable, startStandInCatalog } from '../support/stand-in-catalog.ts';
import { waitFor } from '../support/wait.ts';

const FIELDS: Field[] = [
  { id: 1, name: 'id', required: true, type: 'long' },
  { id: 2, name: 'name', required: false, type: 'string', doc: 'Who' },
];
const SECRET = 'very-secret-key';

let cluster: TestCluster;
let s3: FakeS3;
let rest: Awaited<ReturnType<typeof startStandInCatalog>>;
let count = 0;

const sql = (text: string) => cluster.query(text);
const rows = async (text: string) => (await sql(text)).map((row) => Object.values(row));
const put = (path: string, bytes: Buffer) => s3.objects.set(path.slice('s3://'.length), bytes);
const explained = async (query: string) => (await rows(`EXPLAIN ANALYZE ${query}`)).join('\n');
const base = (uri = rest.uri) => `"type" = "iceberg", "iceberg.catalog.type" = "rest", "uri" = "${uri}"`;
const store = () => `"s3.endpoint" = "${s3.endpoint}", "use_path_style" = "true"`;
const keys = `"s3.access_key" = "lake", "s3.secret_key" = "${SECRET}"`;

async function parquet(query: string, options = 'FIELD_IDS {id: 1, name: 2}'): Promise<ListedFile> {
  const [local, file_path] = [join(cluster.folder, 'file.parquet'), `s3://lake/data/${count++}.parquet`];
  const [[written]] = await duckdb(`COPY (${query}) TO '${local}' (FORMAT PARQUET, ${options})`);
  const bytes = await readFile(local);
  put(file_path, bytes);
  return { file_path, record_count: Number(written), file_size_in_bytes: bytes.length };
}

async function range(from: number, to: number): Promise<ListedFile> {
  const file = await parquet(`SELECT range AS id, 'n' || range AS name FROM range(${from}, ${to})`);
  const bound = (value: number) => [{ key: 1, value: boundBytes(BigInt(value), 'long') }];
  return { ...file, null_value_counts: [{ key: 1, value: 0 }], lower_bounds: bound(from), upper_bounds: bound(to - 1) };
}

async function table(name: string, files: ListedFile[], fields = FIELDS): Promise<StandInTable> {
  const made = new StandInTable(`s3://lake/${name}-${count++}`, fields, put);
  if (files.length > 0) await made.commit(files);
  rest.tables.sales[name] = made;
  return made;
}

async function userWith(...grants: string[]) {
  const user = `user${count++}`;
  await sql(`CREATE USER ${user}; GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ${user}`);
  for (const grant of grants) await sql(`GRANT ${grant} TO ${user}`);
  const connection = await cluster.connect({ user, multipleStatements: true });
  const run = async (text: string) => {
    const [result] = await connection.query(text);
    return Array.isArray(result) ? result.map((row) => Object.values(row)) : [];
  };
  return Object.assign(run, { user, connection });
}

beforeAll(async () => {
  [s3, rest] = await Promise.all([startFakeS3(), startStandInCatalog()]);
  const env = { AWS_ACCESS_KEY_ID: 'of-the-cluster', AWS_SECRET_ACCESS_KEY: 'its-secret' };
  cluster = await startCluster({ backends: ['a', 'a'], env });
  rest.tables = { sales: {}, hr: {}, 'hr\x1feu': {} };
  const people = await table('people', [await range(0, 3), await range(3, 5)]);
  rest.tables.hr.pay = rest.tables['hr\x1feu'].pay = people;
  await table('empty', []);
  await sql(`CREATE DATABASE sales; CREATE TABLE sales.people (id BIGINT, city STRING); INSERT INTO sales.people VALUES (1, 'Oslo');
    CREATE CATALOG ice COMMENT 'The lake' PROPERTIES (${base()}, ${store()}, ${keys})`);
});
beforeEach(async () => {
  Object.assign(rest, { overrides: {}, credential: '', intercept: () => undefined });
  await sql("SWITCH internal; USE sales; SET GLOBAL s3_allowed_endpoints = '', GLOBAL catalog_allowed_endpoints = ''");
});
afterAll(async () => {
  await Promise.all([cluster?.stop(), s3?.close(), rest?.close()]);
});

describe('statements', () => {
  test('list and describe a catalog', async () => {
    expect((await rows("SHOW CATALOGS LIKE 'i%'")).map((row) => row.slice(1, 4))).toEqual([
      ['internal', 'internal', 'Yes'],
      ['ice', 'iceberg', 'No'],
    ]);
    expect(await rows('SHOW DATABASES FROM ice')).toEqual([['hr'], ['sales']]);
    expect(await sql("SHOW FULL TABLES FROM ice.sales LIKE 'p%'")).toEqual([
      { Tables_in_sales: 'people', Table_type: 'BASE TABLE' },
    ]);
    expect(await rows('DESC ice.sales.people')).toEqual([
      ['id', 'bigint', 'NO', '', null, ''],
      ['name', 'text', 'YES', '', null, ''],
    ]);
    expect((await rows('SHOW CREATE TABLE ice.sales.people'))[0][1]).toContain("`name` text NULL COMMENT 'Who'");
    await expect(sql('SELECT * FROM ice.sales.none')).rejects.toThrow("Table 'ice.sales.none' does not exist");
    await expect(sql('USE ice.none')).rejects.toThrow("Unknown database 'ice.none'");
    await expect(sql('SELECT * FROM none.sales.people')).rejects.toThrow("Unknown catalog 'none'");
    await expect(sql('SELECT * FROM ice.sales.`..`')).rejects.toThrow('cannot name');
  });

  test('SWITCH and USE change what a name means, and no write can miss its catalog', async () => {
    await sql("SET CATALOG 'ice'");
    expect(await rows('SELECT CURRENT_CATALOG(), DATABASE(), COUNT(*) FROM sales.people')).toEqual([['ice', null, 5]]);
    expect(await rows('SHOW DATABASES')).toEqual([['hr'], ['sales']]);
    await expect(sql('SELECT * FROM people')).rejects.toThrow('No database selected');
    await sql('USE sales');
    expect(
      await rows(
        'SELECT DATABASE(), ice.sales.people.name, o.city FROM people JOIN internal.sales.people o USING (id)',
      ),
    ).toEqual([['sales', 'n1', 'Oslo']]);
    expect(await rows("SELECT COUNT(*) > 0 FROM information_schema.tables WHERE table_name = 'people'")).toEqual([[1]]);
    const writes = [
      'INSERT INTO % VALUES (9, "x")',
      'INSERT INTO % VALUES (9, NULL)',
      'UPDATE % SET id = 2',
      'DELETE FROM %',
      'TRUNCATE %',
      'DROP TABLE %',
      'CREATE TABLE % (a INT)',
    ];
    for (const write of writes) {
      for (const name of ['people', 'sales.people', 'ice.sales.people']) {
        await expect(sql(write.replace('%', name))).rejects.toThrow('can only be read');
      }
    }
    await expect(sql('DROP DATABASE sales')).rejects.toThrow('can only be read');
    await sql(
      'CREATE TABLE internal.sales.copy AS SELECT * FROM people; INSERT INTO default_catalog.sales.copy SELECT * FROM hr.pay',
    );
    await sql('CREATE VIEW internal.sales.named AS SELECT name FROM people WHERE id > 3; USE internal.sales');
    await expect(sql('UPDATE ice.sales.people SET id = 2')).rejects.toThrow('can only be read');
    expect(await rows('SELECT (SELECT COUNT(*) FROM copy), (SELECT COUNT(*) FROM people), name FROM named')).toEqual([
      [10, 1, 'n4'],
    ]);
    await sql("UPDATE copy SET name = 'x' FROM ice.sales.people p WHERE p.id = copy.id AND p.id < 2");
    expect(await rows("SELECT COUNT(*) FROM copy WHERE name = 'x'")).toEqual([[4]]);
  });

  test('a client names a catalog as it connects, and a prepared statement keeps its own', async () => {
    const client = await cluster.connect({ database: 'ice.sales@a' });
    const prepared = await client.prepare('SELECT COUNT(*) AS n FROM people WHERE id >= ?');
    await client.query('USE internal.sales');
    for (const from of [0, 3, 4]) expect((await prepared.execute([from]))[0]).toEqual([{ n: 5 - from }]);
  });

  test("takes StarRocks's spellings, and nested namespaces", async () => {
    await sql(`CREATE EXTERNAL CATALOG star PROPERTIES ("type" = "iceberg", "iceberg.catalog.type" = "REST", "iceberg.catalog.uri" = "${rest.uri}/",
      "iceberg.catalog.warehouse" = "a b", "iceberg.catalog.rest.nested-namespace-enabled" = "true",
      "aws.s3.endpoint" = "${s3.endpoint}", "aws.s3.enable_path_style_access" = "true")`);
    rest.overrides = { prefix: 'p/q' };
    expect(await rows('SHOW DATABASES FROM star')).toEqual([['hr'], ['hr.eu'], ['sales']]);
    expect(await rows('SELECT COUNT(*) FROM star.`hr.eu`.pay')).toEqual([[5]]);
    expect(rest.requests.map(({ url }) => url)).toEqual(
      expect.arrayContaining(['/v1/config?warehouse=a%20b', '/v1/p/q/namespaces/hr%1Feu/tables/pay?snapshots=refs']),
    );
    await sql('DROP CATALOG star; DROP CATALOG IF EXISTS star');
  });

  test.each([
    ['"type" = "hive"', "'hive' is not supported"],
    ['"type" = "iceberg", "iceberg.catalog.type" = "glue"', "'glue' is not supported"],
    ['"type" = "iceberg", "iceberg.catalog.type" = "rest"', "needs the property 'uri'"],
    [base('file:///etc'), 'must be http'],
    [base('http://a:b@127.0.0.1'), 'no user'],
    [`${base('http://127.0.0.1')}, "colour" = "red"`, "does not support 'colour'"],
    [`${base('http://127.0.0.1')}, "aws.s3.use_instance_profile" = "true"`, 'use_instance_profile'],
    [`${base('http://127.0.0.1')}, "iceberg.rest.security.type" = "oauth2"`, 'OAuth2 needs'],
    [`${base('http://127.0.0.1')}, "token" = "******"`, 'real value'],
  ])('CREATE CATALOG refuses %s', async (properties, message) => {
    await expect(sql(`CREATE CATALOG bad PROPERTIES (${properties})`)).rejects.toThrow(message);
  });

  test('every statement sees the latest snapshot, unless the catalog allows an older one until REFRESH', async () => {
    const growing = await table('growing', [await range(0, 1)]);
    await sql(`CREATE CATALOG slow PROPERTIES (${base()}, ${store()}, "metadata_refresh_interval_sec" = "3600")`);
    const counts = () => rows('SELECT (SELECT COUNT(*) FROM ice.sales.growing), COUNT(*) FROM slow.sales.growing');
    let seen = 1;
    for (const refresh of ['CATALOG slow', 'DATABASE slow.sales', 'EXTERNAL TABLE slow.sales.growing']) {
      expect(await counts()).toEqual([[seen, seen]]);
      await growing.commit([await range(seen, seen + 1)]);
      expect(await counts()).toEqual([[seen + 1, seen++]]);
      await sql(`REFRESH ${refresh}`);
    }
    expect(await rows('SELECT COUNT(*) FROM ice.sales.growing FOR VERSION AS OF 2')).toEqual([[2]]);
    await expect(sql('SELECT * FROM ice.sales.growing FOR VERSION AS OF 9')).rejects.toThrow('has no snapshot');
    await sql('DROP CATALOG slow; REFRESH TABLE people');
  });

  test('a materialized view reads an outside table at each refresh', async () => {
    const source = await table('source', [await range(0, 2)]);
    await sql(`USE ice.sales; CREATE MATERIALIZED VIEW internal.sales.total REFRESH DEFERRED MANUAL
      AS SELECT SUM(id) AS n FROM source; USE internal.sales`);
    for (const total of [1, 3]) {
      await sql('REFRESH MATERIALIZED VIEW total WITH SYNC MODE');
      expect(Number((await rows('SELECT n FROM total'))[0][0])).toBe(total);
      await source.commit([await range(2, 3)]);
    }
  });
});

test('a job keeps the catalog that it was made in', async () => {
  await sql(`CREATE TABLE fetched (id BIGINT); USE ice.sales;
    CREATE JOB fetching ON SCHEDULE AT CURRENT_TIMESTAMP DO INSERT INTO internal.sales.fetched SELECT id FROM people`);
  const fetched = async () => (await rows('SELECT COUNT(*) FROM internal.sales.fetched'))[0][0];
  expect(await waitFor('the job', fetched)).toBe(5);
});

describe('scans', () => {
  test('open only the files that a query needs, and then read nothing more', async () => {
    const lost = await range(100, 200);
    s3.objects.delete(lost.file_path.slice('s3://'.length));
    await table('pruned', [await range(0, 10), await range(10, 20), lost]);
    for (const id of [1, 2, 3, 15, 4])
      expect(await rows(`SELECT name FROM ice.sales.pruned WHERE id = ${id}`)).toEqual([[`n${id}`]]);
    expect(await rows('SELECT id FROM ice.sales.pruned LIMIT 3, 12')).toHaveLength(12);
    const requests = s3.headers.length;
    expect(await rows('SELECT name FROM ice.sales.pruned WHERE id = 16')).toEqual([['n16']]);
    expect(s3.headers.length).toBe(requests);
    await expect(sql('SELECT name FROM ice.sales.pruned WHERE id = 150')).rejects.toThrow(lost.file_path);
    expect(await rows('SELECT COUNT(*), MAX(name) FROM ice.sales.empty')).toEqual([[0, null]]);
  });

  test('apply deletes within and across large row groups, on several BEs', async () => {
    const query = 'SELECT range AS id, NULL::VARCHAR AS name FROM range(700000)';
    const data = await parquet(query, 'FIELD_IDS {id: 1, name: 2}, ROW_GROUP_SIZE 300000');
    const big = await table('big', [data]);
    const totals = () => rows('SELECT /*+ SET_VAR(min_rows_to_distribute = 1) */ COUNT(*), SUM(id) FROM ice.sales.big');
    const expected = async (where: string) =>
      (await duckdb(`SELECT COUNT(*)::INT, SUM(range)::VARCHAR FROM range(700000) WHERE ${where}`)).map((row) =>
        row.map(String),
      );
    const named = `SELECT '${data.file_path}' AS file_path, range AS pos FROM range(-3, 800000, 3)`;
    await big.commit([
      {
        ...(await parquet(named, `FIELD_IDS {file_path: ${DELETED_PATH_ID}, pos: ${DELETED_POSITION_ID}}`)),
        content: 1,
      },
    ]);
    expect((await totals()).map((row) => row.map(String))).toEqual(await expected('range % 3 != 0'));
    await big.commit([
      {
        ...(await parquet('SELECT range AS id FROM range(0, 650000, 5)', 'FIELD_IDS {id: 1}')),
        content: 2,
        equality_ids: [1],
      },
    ]);
    expect((await totals()).map((row) => row.map(String))).toEqual(
      await expected('range % 3 != 0 AND (range % 5 != 0 OR range >= 650000)'),
    );
    expect(await rows('SELECT id FROM ice.sales.big ORDER BY id LIMIT 3')).toEqual([[1], [2], [4]]);
    expect(await rows('SELECT id FROM ice.sales.big WHERE id BETWEEN 524285 AND 524290')).toEqual([[524287], [524288]]);
    expect(await explained('SELECT name FROM ice.sales.big WHERE id = 650000')).toMatch(/1 of 3/);
  });

  test('statements that want the same new snapshot share the reading of it', async () => {
    await table('wanted', [await range(0, 5)]);
    const clients = await Promise.all([1, 2, 3, 4, 5, 6].map(() => cluster.connect()));
    const requests = s3.headers.length;
    await Promise.all(clients.map((client) => client.query('EXPLAIN SELECT id FROM ice.sales.wanted')));
    // Four, and perhaps a hedge of each: the manifest list's size and bytes, the manifest, and the footer.
    expect(s3.headers.length - requests).toBeLessThanOrEqual(8);
  });

  test('LIMIT goes on to further files when deletes leave too few rows', async () => {
    const thinned = await table('thinned', [await range(0, 10), await range(10, 20), await range(20, 30)]);
    const gone = await parquet('SELECT range AS id FROM range(1, 19)', 'FIELD_IDS {id: 1}');
    await thinned.commit([{ ...gone, content: 2, equality_ids: [1] }]);
    expect(await rows('SELECT id FROM ice.sales.thinned LIMIT 5')).toHaveLength(5);
  });

  test('WARM UP brings a table into the cache', async () => {
    await table('warmed', [await range(0, 50), await range(50, 90)]);
    const [{ JobId }] = await sql('WARM UP COMPUTE GROUP a WITH TABLE ice.sales.warmed AND TABLE people');
    const ended = async () => (await sql(`SHOW WARM UP JOB WHERE ID = ${JobId}`)).find((job) => job.FinishTime);
    expect(await waitFor('the job', ended)).toMatchObject({
      Status: 'FINISHED',
      Tables: 'sales.people, ice.sales.warmed',
    });
    const requests = s3.headers.length;
    expect(await rows('SELECT SUM(id) = 4005, MAX(name) FROM ice.sales.warmed')).toEqual([[1, 'n9']]);
    expect(s3.headers.length).toBe(requests);
  });

  test('refuse by name what cannot be read truthfully', async () => {
    const file = await range(0, 3);
    const cases: [ListedFile, string][] = [
      [{ ...file, file_format: 'ORC' }, 'is ORC'],
      [{ ...file, content: 1, file_format: 'PUFFIN' }, 'deletion vectors'],
      [{ ...file, content: 2, equality_ids: [7] }, 'compare field 7'],
      [{ ...file, record_count: 4 }, 'has 3 rows, and its manifest says 4'],
      [{ ...file, upper_bounds: file.lower_bounds }, 'bounds recorded'],
      [{ ...file, file_path: `file://${cluster.folder}/file.parquet` }, 'only files in S3 and HDFS'],
      [{ ...file, file_path: `${cluster.folder}/file.parquet` }, 'no file of S3 or HDFS'],
      [{ ...file, file_path: 's3://lake/../other/file' }, 'no file of S3 or HDFS'],
      [await parquet('SELECT 1::BIGINT AS id', 'COMPRESSION zstd'), 'schema.name-mapping.default'],
      [await parquet("SELECT '1' AS id, 'a' AS name"), 'it is STRING where the table has BIGINT'],
    ];
    for (const [bad, message] of cases) {
      await table('bad', [bad]);
      await expect(sql('SELECT * FROM ice.sales.bad')).rejects.toThrow(message);
    }
    await table('bad', [file, { ...file, file_path: 's3://elsewhere/file' }]);
    await expect(sql('SELECT * FROM ice.sales.bad')).rejects.toThrow('in both s3://lake/ and s3://elsewhere/');
    const { reply, location } = await table('bad', [file]);
    put(`${location}/list-1.avro`, Buffer.from('damaged'));
    await expect(sql('SELECT * FROM ice.sales.bad')).rejects.toThrow('it is not Avro');
    reply.metadata['format-version'] = 4;
    await expect(sql('SELECT * FROM ice.sales.bad')).rejects.toThrow('format 4');
  });

  test("read format 3's defaults, and fail only the queries that use one of its new types", async () => {
    const added = [
      { id: 3, name: 'rate', required: true, type: 'decimal(5,2)', 'initial-default': '1.50' },
      { id: 4, name: 'doc', required: false, type: 'variant' },
    ];
    (await table('newer', [await range(0, 1)], [...FIELDS, ...added])).reply.metadata['format-version'] = 3;
    expect(await rows('SELECT id, rate FROM ice.sales.newer')).toEqual([[0, '1.50']]);
    await expect(sql('SELECT * FROM ice.sales.newer')).rejects.toThrow(
      "Column 'doc' of ice.sales.newer cannot be read: Iceberg's type variant",
    );
  });

  test.each([
    [200, '<html>', 'Cannot read the metadata'],
    [200, '{"metadata": {"format-version": 2, "location": 5}}', 'metadata.location'],
    [200, ' '.repeat(MAX_CATALOG_REPLY_BYTES + 1), 'sent more than'],
    [
      500,
      '{"error": {"message": "On fire"}}',
      "Catalog 'ice' answered /v1/namespaces/sales/tables/people with HTTP 500: On fire",
    ],
    [302, '', 'redirects are not followed'],
  ])('meet a bad answer (%#) with an error', async (status, body, message) => {
    rest.intercept = (path) => (path.includes('/tables/') ? [status, body, { location: s3.endpoint }] : undefined);
    await expect(sql('SELECT * FROM ice.sales.people')).rejects.toThrow(message);
  });
});

describe('access', () => {
  test('grants on our own databases open no catalog', async () => {
    const user = await userWith('ALL ON *.*', 'ALL ON *.*.*', 'GRANT_PRIV ON *.*', 'ALL ON internal.sales.*');
    expect((await user('SHOW CATALOGS')).map((row) => row[1])).toEqual(['internal']);
    const statements = [
      'SELECT * FROM ice.sales.people',
      'SELECT * FROM `ice@sales`.people',
      'SELECT * FROM ice.sales.people FOR VERSION AS OF 1',
      'SWITCH ice',
      'USE ice.sales',
      'SHOW DATABASES FROM ice',
      'SHOW TABLES FROM ice.sales',
      'DESC ice.sales.people',
      'SHOW HISTORY FROM ice.sales.people',
      'SHOW CREATE CATALOG ice',
      'REFRESH CATALOG ice',
      'DROP CATALOG ice',
      "ALTER CATALOG ice MODIFY COMMENT ''",
      `CREATE CATALOG mine PROPERTIES (${base()})`,
      'WARM UP COMPUTE GROUP a WITH TABLE ice.sales.people',
      `GRANT SELECT_PRIV ON ice.*.* TO ${user.user}`,
    ];
    for (const statement of statements) await expect(user(statement), statement).rejects.toThrow('Access denied');
  });

  test('a grant in a catalog opens just what it names, also through a view', async () => {
    const user = await userWith('SELECT_PRIV ON ice.sales.people', 'CREATE_PRIV, SELECT_PRIV ON internal.sales.mine');
    expect(await user('SHOW DATABASES FROM ice')).toEqual([['sales']]);
    expect(await user('SHOW TABLES FROM ice.sales')).toEqual([['people']]);
    await expect(user('SELECT * FROM ice.hr.pay')).rejects.toThrow('GRANT SELECT_PRIV ON ice.hr.pay');
    await expect(user('SELECT * FROM sales.people')).rejects.toThrow('Access denied');
    await expect(user('SHOW CREATE CATALOG ice')).rejects.toThrow('Access denied');
    await user('CREATE VIEW sales.mine AS SELECT COUNT(*) FROM ice.sales.people');
    const reader = await userWith('SELECT_PRIV ON sales.mine');
    const queries = [() => reader('SELECT * FROM sales.mine'), () => user('SELECT COUNT(*) FROM ice.sales.people')];
    for (const query of [...queries, ...queries, ...queries]) expect(await query()).toEqual([[5]]);
    await sql(`SWITCH ice; REVOKE SELECT_PRIV ON sales.people FROM ${user.user}`);
    await expect(queries[0]()).rejects.toThrow('may no longer read');
    await expect(queries[1]()).rejects.toThrow('Access denied');
    await expect(sql(`GRANT SELECT_PRIV ON *.* TO ${user.user}`)).rejects.toThrow('needs the name of a catalog');
  });

  test('policies and column grants are refused in a catalog, and hold on a view of its table', async () => {
    await sql('CREATE VIEW internal.sales.lent AS SELECT * FROM ice.sales.people');
    const user = await userWith('SELECT_PRIV ON internal.sales.lent');
    const policies = (table: string) => [
      `CREATE ROW POLICY late ON ${table} AS RESTRICTIVE TO ${user.user} USING (id > 3)`,
      `CREATE DATA MASK POLICY blank ON ${table}.name TO ${user.user} USING MASK_REDACT`,
      `GRANT SELECT_PRIV(id) ON ${table} TO ${user.user}`,
    ];
    for (const text of policies('ice.sales.people')) await expect(sql(text)).rejects.toThrow('outside catalog');
    await sql('SWITCH ice');
    for (const text of policies('sales.lent')) await expect(sql(text)).rejects.toThrow('catalog');
    await sql(
      `${policies('internal.sales.lent').join(';')}; GRANT SHOW_VIEW_PRIV ON internal.sales.lent TO ${user.user}`,
    );
    expect(await user('SELECT * FROM sales.lent')).toEqual([[4, 'x0']]);
    const plan = (await user('EXPLAIN ANALYZE SELECT * FROM sales.lent')).join('\n');
    expect(plan).toMatch(/splits: 0 of 0, rows: 0.*Result rows: 1/s);
  });

  test("grants follow a catalog's name, and end with it", async () => {
    await sql(`CREATE CATALOG first PROPERTIES (${base()}, ${store()})`);
    const user = await userWith('SELECT_PRIV ON first.*.*');
    await sql('ALTER CATALOG first RENAME second');
    expect(await user('SELECT COUNT(*) FROM second.hr.pay')).toEqual([[5]]);
    expect((await sql(`SHOW GRANTS FOR ${user.user}`))[0].DatabasePrivs).toBe('second.*: Select_priv');
    await sql(`DROP CATALOG second; CREATE CATALOG second PROPERTIES (${base()}, ${store()})`);
    await expect(user('SELECT COUNT(*) FROM second.hr.pay')).rejects.toThrow('Access denied');
  });

  test("a user's catalog reaches only listed endpoints, for as long as they are listed", async () => {
    const user = await userWith('ALL ON own.*.*');
    const create = `CREATE CATALOG own PROPERTIES (${base()}, ${store()}, ${keys})`;
    await expect(user(create)).rejects.toThrow('catalog_allowed_endpoints');
    await sql(`SET GLOBAL catalog_allowed_endpoints = '${rest.uri}'`);
    await expect(user(create)).rejects.toThrow('s3_allowed_endpoints');
    await sql(`SET GLOBAL s3_allowed_endpoints = '${s3.endpoint}'`);
    await user(create);
    expect(await user('SELECT MAX(name) FROM own.hr.pay')).toEqual([['n4']]);
    await expect(user('ALTER CATALOG own SET ("warehouse" = "other")')).rejects.toThrow(
      "give these again: 's3.access_key', 's3.secret_key'",
    );
    await user('ALTER CATALOG own SET PROPERTIES ("metadata_refresh_interval_sec" = "60")');
    for (const list of ['s3_allowed_endpoints', 'catalog_allowed_endpoints']) {
      await sql(`SET GLOBAL ${list} = ''`);
      await expect(user('SELECT MAX(name) FROM own.hr.pay')).rejects.toThrow(list);
    }
  });

  test("an endpoint in a reply must be listed, even for an administrator, and the cluster's keys are never sent", async () => {
    const vended = await table('vended', [await range(0, 2)]);
    vended.reply.config = { 's3.endpoint': s3.endpoint, 's3.path-style-access': 'true' };
    await sql(`CREATE CATALOG bare PROPERTIES (${base()}); CREATE CATALOG moved PROPERTIES (${base()})`);
    s3.headers.length = 0;
    rest.overrides = { uri: s3.endpoint };
    await expect(sql('SHOW DATABASES FROM moved')).rejects.toThrow(`points to ${s3.endpoint}, which is not allowed`);
    rest.overrides = {};
    await expect(sql('SELECT * FROM bare.sales.vended')).rejects.toThrow('s3_allowed_endpoints');
    expect(s3.headers).toEqual([]);
    await sql(`SET GLOBAL s3_allowed_endpoints = '${s3.endpoint}'`);
    expect(await rows('SELECT MAX(id) FROM bare.sales.vended')).toEqual([[1]]);
    expect(new Set(s3.headers.map(({ authorization }) => authorization))).toEqual(new Set([undefined]));

    const vend = (key: string) =>
      Object.assign(vended.reply.config ?? {}, { 's3.access-key-id': key, 's3.secret-access-key': 's' });
    vend('vended-1');
    await sql('SELECT MAX(name) FROM bare.sales.vended');
    expect(s3.headers.at(-1)?.authorization).toContain('vended-1');
    vend('vended-2');
    expect(await explained('SELECT MAX(name) FROM bare.sales.vended')).toContain('Read from store: 0 bytes');
  });

  test('what one catalog or table has cached is not served to another', async () => {
    const file = await range(0, 4);
    await Promise.all([table('one', [file]), table('another', [file])]);
    await sql(`CREATE CATALOG twin PROPERTIES (${base()}, ${store()}); SELECT * FROM ice.sales.one`);
    s3.objects.delete(file.file_path.slice('s3://'.length));
    expect(await rows('SELECT MAX(name) FROM ice.sales.one')).toEqual([['n3']]);
    for (const name of ['twin.sales.one', 'ice.sales.another'])
      await expect(sql(`SELECT * FROM ${name}`)).rejects.toThrow(file.file_path);
  });

  test('logs in with OAuth2, again when its token has expired, and shows no secret', async () => {
    rest.credential = `client:${SECRET}`;
    await sql(`CREATE CATALOG guarded PROPERTIES (${base()}, ${store()}, "iceberg.rest.security.type" = "oauth2",
      "iceberg.rest.oauth2.credential" = "client:${SECRET}")`);
    for (let round = 0; round < 4; round++) {
      expect(await rows('SELECT COUNT(*) FROM guarded.hr.pay')).toEqual([[5]]);
      rest.tokens.clear();
    }
    rest.credential = 'client:changed';
    await expect(sql('SHOW DATABASES FROM guarded')).rejects.toThrow('HTTP 401: Not client:***');
    const [[, shown]] = await rows('SHOW CREATE CATALOG ice');
    expect(shown).toMatch(/^CREATE CATALOG `ice` COMMENT 'The lake' PROPERTIES .*"s3.secret_key" = "\*{6}"/s);
    await sql('ALTER CATALOG guarded SET PROPERTIES ("iceberg.rest.oauth2.credential" = "client:changed")');
    await cluster.frontend.kill();
    await cluster.frontend.start();
    for (const backend of cluster.backends) await cluster.waitForBackend(backend);
    expect(await rows('SELECT COUNT(*) FROM guarded.hr.pay')).toEqual([[5]]);
    const folder = join(cluster.folder, 'fe-1');
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      if (entry.isFile())
        expect((await readFile(join(entry.parentPath, entry.name))).includes(SECRET), entry.name).toBe(false);
    }
  });
});
