import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { createRows, ENDLESS, outcomeOf, rowsOf, sessionWith } from './support.ts';

const ROWS = 1_000_000;
const MEMORY_LIMIT = 1041;
const IN_MEMORY = { enable_spill: false };
const groupsOf = (from, keys) =>
  `SELECT COUNT(*), SUM(c), SUM(s) FROM (SELECT COUNT(*) c, SUM(id) s, MIN(id), MAX(id), MIN(g), MAX(g) FROM ${from} GROUP BY ${keys}) x`;
const LARGE = groupsOf('d.t', "CONCAT(k, REPEAT('x', 80))");
const HUGE = groupsOf('d.t, d.seed', 'k * 1000 + n');

let cluster: TestCluster;
let groups = 0;

beforeAll(async () => {
  cluster = await startCluster({ backends: [{ flags: ['--mem-limit', '500MB', '--spill-size', '400MB'] }] });
  // A merge of one test's files would take memory from a later test.
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
  await createRows(cluster, ROWS);
});

afterEach(() =>
  waitFor('all memory to be freed', async () => (await backend().metric('bulkhead_be_workload_memory_bytes')) === 0),
);

afterAll(() => cluster?.stop());

const backend = () => cluster.backends[0];
const hits = (limit) =>
  backend().metric('bulkhead_be_workload_limit_hits_total', { workload_group: `g${groups}`, limit });

async function inGroup(properties, variables = {}) {
  await cluster.query(`CREATE RESOURCE GROUP g${++groups} WITH (${properties})`);
  return sessionWith(cluster, { workload_group: `g${groups}`, ...variables });
}

async function lastAudited() {
  const where = `workload_group = 'g${groups}'`;
  return (await cluster.query(`SELECT * FROM information_schema.audit_log WHERE ${where}`)).at(-1);
}

describe('limits that end a query', () => {
  test('a hard limit ends the query, and the error names the limit, the usage and the BE', async () => {
    const error = await outcomeOf(await inGroup("'mem_limit' = '8%'", IN_MEMORY), HUGE);
    expect(error.errno).toBe(MEMORY_LIMIT);
    expect(error.message).toMatch(/workload group g\d+ is 40 MB: \d+ MB in use/);
    expect(error.message).toContain(backend().address);
    expect(await hits('group_memory')).toBe(1);
    expect((await lastAudited()).PEAK_MEMORY_BYTES).toBeGreaterThan(1e6);
  });

  test('when a huge query exhausts the BE, it dies and small ones do not', async () => {
    const small = await inGroup("'memory_limit' = '0.01%'");
    let error: Error | undefined;
    const huge = outcomeOf(await inGroup("'mem_limit' = '100%'", IN_MEMORY), HUGE).then((outcome) => {
      error = outcome ?? new Error('it finished');
    });
    while (!error) expect(await rowsOf(small, 'SELECT COUNT(*) FROM d.t WHERE g = 3')).toEqual([[ROWS / 10]]);
    await huge;
    expect(error.message).toContain('--mem-limit');
  });

  test('big_query_cpu_second_limit ends a query', async () => {
    const error = await outcomeOf(await inGroup("'big_query_cpu_second_limit' = '1'", IN_MEMORY), ENDLESS);
    expect(error.message).toMatch(/exceed big query cpu limit: current is \d+ns but limit is 1000000000ns/);
    expect((await lastAudited()).CPU_MS).toBeGreaterThanOrEqual(1000);
  });

  test('a scan-row limit catches a query that ends within one slice, and spares a LIMIT that needs fewer', async () => {
    const client = await inGroup("'big_query_scan_rows_limit' = '199'", IN_MEMORY);
    await expect(client.query('SELECT SUM(n) FROM d.seed')).rejects.toThrow(/current is 200 but limit is 199/);
    expect(await rowsOf(client, 'SELECT * FROM d.t WHERE k > 3 LIMIT 10')).toHaveLength(10);
    await expect(client.query('SELECT SUM(k) FROM d.t')).rejects.toThrow(/big_query_scan_rows_limit/);
    expect(await hits('scan_rows')).toBe(2);
  });
});

test('a soft limit borrows idle memory', async () => {
  await (await inGroup("'memory_limit' = '1%'")).query(groupsOf('d.t', 'k'));
  expect((await lastAudited()).PEAK_MEMORY_BYTES).toBeGreaterThan(10e6);
});

test.each([
  ["'big_query_mem_limit' = '10485760'", { exec_mem_limit: '1G' }, 10],
  ["'query_max_memory_percent' = '3%'", {}, 15],
  ["'query_max_memory_percent' = '3%'", { exec_mem_limit: '12M' }, 12],
])('(%s) and %j hold a query to %d MB', async (properties, variables, megabytes) => {
  const client = await inGroup(properties, { ...IN_MEMORY, ...variables });
  await expect(client.query(HUGE)).rejects.toThrow(`The memory limit of the query is ${megabytes} MB`);
});

test('a session cannot raise the global exec_mem_limit', async () => {
  await cluster.query("SET GLOBAL exec_mem_limit = '11M'");
  const error = await outcomeOf(await sessionWith(cluster, { ...IN_MEMORY, exec_mem_limit: 0 }), HUGE);
  await cluster.query('SET GLOBAL exec_mem_limit = 0; SET exec_mem_limit = 0');
  expect(error.message).toContain('the query is 11 MB');
});

test("query_max_cpu_percent bounds a query's CPU time, which a timeout leaves on record", async () => {
  const client = await inGroup("'query_max_cpu_percent' = '5'", { query_timeout: 2 });
  await expect(client.query('SELECT SUM(a.k % b.k) FROM d.t a JOIN d.t b ON a.g = b.g')).rejects.toThrow(/timed out/);
  const { CPU_MS, DURATION_MS } = await lastAudited();
  const cores = Number((await cluster.backendRow(backend())).CpuCores);
  expect(CPU_MS).toBeGreaterThan(0);
  expect(CPU_MS).toBeLessThan(0.1 * cores * DURATION_MS);
});

test('a load under a hard memory limit flushes, and does not fail', async () => {
  const client = await inGroup("'mem_limit' = '8%'");
  await client.query('CREATE TABLE d.wide (id BIGINT, pad STRING)');
  await client.query("INSERT INTO d.wide SELECT id, CONCAT(k, REPEAT('x', 200)) FROM d.t WHERE g < 3");
  const body = Array.from({ length: 300_000 }, (_, n) => `${n}\t${'y'.repeat(200)}${n}\n`).join('');
  await client.query(`ALTER RESOURCE GROUP g${groups} ADD (query_type IN ('insert'))`);
  const reply = await streamLoad(cluster, 'd.wide', body);
  expect(reply).toMatchObject({ Status: 'Success' });
  expect(await lastAudited()).toMatchObject({ SQL: expect.stringContaining('STREAM LOAD') });
  expect(await rowsOf(client, 'SELECT COUNT(*) FROM d.wide')).toEqual([[600_000]]);
});

test.each([
  [500, 'd.t WHERE id < 10000'],
  [300, 'd.t WHERE id < 100'],
])('%i DISTINCT counts of %s simply answer, in little memory', async (width, rows) => {
  const counts = Array.from(
    { length: width },
    (_, n) => `COUNT(DISTINCT CASE WHEN id % ${width} = ${n} THEN CONCAT('s', k) END)`,
  );
  const answer = await rowsOf(
    await inGroup("'mem_limit' = '40%'", IN_MEMORY),
    `SELECT ${counts} FROM ${rows} GROUP BY g`,
  );
  const [[total]] = await rowsOf(await sessionWith(cluster, {}), `SELECT COUNT(*) FROM ${rows}`);
  expect(answer.flat().reduce((sum, count) => sum + count)).toBe(total);
});

describe('spill', () => {
  const folder = () => join(backend().dataDir, 'spill');
  const PADDED = "(SELECT id, k, CONCAT(k, REPEAT('x', 100)) pad FROM d.t)";

  test.each([
    ['an aggregate', LARGE, [ROWS, `${ROWS}`, `${(ROWS * (ROWS - 1)) / 2}`]],
    ['a sort', `SELECT id, LENGTH(pad) > 100 FROM ${PADDED} p ORDER BY pad LIMIT 1 OFFSET ${ROWS - 1}`, [999_996, 1]],
    ['a join', `SELECT COUNT(*) FROM ${PADDED} a JOIN ${PADDED} b ON a.pad = b.pad`, [ROWS]],
  ])('%s that passes its limit finishes on disk, with the same answer', async (_, sql, expected) => {
    const client = await inGroup("'mem_limit' = '16%'", IN_MEMORY);
    await expect(client.query(sql)).rejects.toMatchObject({ errno: MEMORY_LIMIT });
    await client.query('SET enable_spill = DEFAULT');
    const [row] = await rowsOf(client, sql);
    expect((await lastAudited()).SPILL_BYTES).toBeGreaterThan(0);
    expect(row).toEqual(expected);
    expect(await readdir(folder())).toEqual([]);
  });

  test.each([
    ["'spill_mem_limit_threshold' = '0.2'", 'auto'],
    ["'memory_limit' = '100%'", 'force'],
  ])('(%s) in mode %s spills with memory to spare', async (properties, mode) => {
    const client = await inGroup(properties, { spill_mode: mode });
    expect((await rowsOf(client, LARGE))[0][0]).toBe(ROWS);
    expect((await lastAudited()).SPILL_BYTES).toBeGreaterThan(0);
  });

  test('queries that spill at once share their group', async () => {
    const first = await inGroup("'mem_limit' = '30%'");
    const second = await sessionWith(cluster, { workload_group: `g${groups}` });
    const answers = await Promise.all([first, second].map((client) => rowsOf(client, LARGE)));
    expect(answers.map(([[count]]) => count)).toEqual([ROWS, ROWS]);
  });

  test('its space is bounded, and is cleaned after a crash', async () => {
    const client = await inGroup("'mem_limit' = '16%'", { spill_mode: 'force' });
    await backend().kill();
    await mkdir(join(folder(), '7'));
    await writeFile(join(folder(), '7', 'left.tmp'), 'x');
    backend().spec.flags.push('--spill-size', '10MB');
    await backend().start();
    expect(await readdir(folder())).toEqual([]);
    await waitFor('the BE', async () => !(await outcomeOf(client, 'SELECT MAX(n + 1) FROM d.seed')));
    await expect(client.query(HUGE)).rejects.toThrow(/--spill-size\) is 10 MB/);
    expect(await hits('spill_space')).toBe(1);
    expect(await readdir(folder())).toEqual([]);
  });
});
