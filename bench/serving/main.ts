/** Small queries a second, by sysbench, beside MariaDB. docs/performance.md gives the method. */
import { deepStrictEqual } from 'node:assert';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { seededRandom } from '../support/random.ts';
import { figure, hardware, markdownTable, progress, watchStolenTime } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import { firstQueries } from './first-query.ts';
import { CODE_STEP, ROWS_PER_ACCOUNT, type Server, startBulkhead, startMariadb } from './servers.ts';
import { type Sample, sysbench, type Traffic } from './sysbench.ts';

const { values: options } = parseArgs({
  options: {
    scale: { type: 'string', default: '1' },
    runs: { type: 'string', default: '3' },
    seconds: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
    alone: { type: 'boolean', default: false },
  },
});
const ROWS = Math.round(10_000_000 * Number(options.scale));
const [RUNS, SECONDS] = [Number(options.runs), Number(options.seconds)];
const UPSERTS = { rowsPerSecond: 10_000, rowsPerStatement: 1000 };
/** V8 compiles the queries' path on what CPU time they leave, and again once the query history has first been written. */
const WARM_UP_SECONDS = { first: 15, unusual: 8, other: 1 };
const CHECKED_ANSWERS = 20;

interface Case extends Traffic {
  name: string;
  isUpserted?: boolean;
}

const LOOKUP = { sql: 'SELECT label FROM items WHERE id = ?', keys: ROWS, connections: 32, isPrepared: true };
const BY_ACCOUNT = { ...LOOKUP, keys: Math.floor(ROWS / ROWS_PER_ACCOUNT) };
const CASES: Case[] = [
  { ...LOOKUP, name: 'Lookup by key, prepared' },
  { ...LOOKUP, name: 'Lookup by key, text', isPrepared: false },
  { ...LOOKUP, name: 'Lookup by key, one connection', connections: 1 },
  { ...BY_ACCOUNT, name: "Sum of one key's 100 rows", sql: 'SELECT SUM(amount) FROM payments WHERE account = ?' },
  { ...LOOKUP, name: 'Five keys in a list', sql: 'SELECT label FROM items WHERE id IN (?, ?, ?, ?, ?) ORDER BY id' },
  { ...LOOKUP, name: 'Lookup by another column', sql: 'SELECT label FROM items WHERE code = ?' },
  {
    ...BY_ACCOUNT,
    name: "One key's 100 rows, joined",
    sql: 'SELECT MAX(label) FROM payments p JOIN items i ON i.id = p.id WHERE account = ?',
  },
  { ...LOOKUP, name: 'Lookup by key, beside upserts', isUpserted: true },
];

const isWanted = (name: string): boolean => new RegExp(options.only, 'i').test(name);
const random = seededRandom(8);
const draw = (keys: number): number => 1 + Math.floor(random() * keys);

async function checkAnswers(servers: Server[], { sql, keys }: Case): Promise<void> {
  for (let check = 0; check < CHECKED_ANSWERS; check++) {
    const text = sql.replaceAll('?', () => String(draw(keys)));
    const answers = await Promise.all(servers.map(async ({ connection }) => String((await connection.query(text))[0])));
    for (const answer of answers) deepStrictEqual(answer || 'no rows', answers[0], text);
  }
}

/** Writes rows at random keys again, as they were, until `until` settles. Gives the rows a second that it achieved. */
async function upsert({ connection, upsert: verb }: Server, until: Promise<unknown>): Promise<number> {
  let isOver = false;
  const end = (): void => {
    isOver = true;
  };
  until.then(end, end);
  const rowOf = (id: number): string =>
    `(${id}, ${((id * CODE_STEP) % ROWS) + 1}, '${createHash('md5').update(String(id)).digest('hex')}')`;
  const startMs = performance.now();
  let rows = 0;
  while (!isOver) {
    const values = Array.from({ length: UPSERTS.rowsPerStatement }, () => rowOf(draw(ROWS)));
    await connection.query(`${verb} INTO items VALUES ${values.join()}`);
    rows += values.length;
    await sleep(Math.max(0, startMs + (1000 * rows) / UPSERTS.rowsPerSecond - performance.now()));
  }
  return (1000 * rows) / (performance.now() - startMs);
}

async function sample(server: Server, traffic: Case, seconds: number): Promise<Sample & { upserted?: number }> {
  const sampling = sysbench(server, traffic, seconds);
  const [measured, upserted] = await Promise.all([sampling, traffic.isUpserted ? upsert(server, sampling) : undefined]);
  return { ...measured, upserted };
}

/** A row of the report for each server. They take turns, so that noise falls on both. */
async function measure(servers: Server[], traffic: Case, isFirst: boolean): Promise<string[][]> {
  await checkAnswers(servers, traffic);
  const isUnusual = traffic.isUpserted || traffic.connections === 1;
  await sample(servers[0] as Server, traffic, WARM_UP_SECONDS[isFirst ? 'first' : isUnusual ? 'unusual' : 'other']);
  // Long enough to take in a compaction.
  const seconds = traffic.isUpserted ? 5 * SECONDS : SECONDS;
  const samples = servers.map((): Awaited<ReturnType<typeof sample>>[] => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [at, server] of servers.entries()) samples[at]?.push(await sample(server, traffic, seconds));
  }
  await checkAnswers(servers, traffic);
  const rates = samples.map((own) => median(own.map(({ perSecond }) => perSecond)));
  return samples.map((own, at) => [
    traffic.name,
    (servers[at] as Server).name,
    figure(rates[at] as number),
    `${figure((rates[at] as number) / (rates.at(-1) as number))}x`,
    own.map(({ perSecond }) => figure(perSecond)).join(', '),
    own.map(({ p50Ms }) => figure(p50Ms)).join(', '),
    own.map(({ cpuMicros }) => cpuMicros.map(Math.round).join(' + ')).join(', '),
    own.flatMap(({ upserted }) => (upserted === undefined ? [] : figure(upserted))).join(', '),
  ]);
}

const servers: Server[] = [];
try {
  const bulkhead = await startBulkhead(ROWS);
  servers.push(bulkhead);
  if (!options.alone) servers.push(await startMariadb(ROWS));
  for (const { connection } of servers) {
    await connection.query('SELECT MAX(label), SUM(id + code) FROM items');
    await connection.query('SELECT SUM(account + id + amount) FROM payments');
  }
  const stolen = watchStolenTime();
  const rows: string[][] = [];
  for (const traffic of CASES.filter(({ name }) => isWanted(name))) {
    const measured = await measure(servers, traffic, rows.length === 0);
    for (const row of measured) progress(row.join(' | '));
    rows.push(...measured);
  }
  const header = ['Query', 'Server', 'A second', 'Ratio', 'Each sample', 'p50, ms', 'CPU a query, µs (FE + BE)'];
  console.log(markdownTable([...header, 'Rows upserted a second'], rows));
  if (isWanted('First query')) console.log(`\n${await firstQueries(bulkhead.cluster, 3 * RUNS)}`);
  console.log(`\n${ROWS} rows a table; ${hardware()}; ${stolen()}`);
} finally {
  await Promise.all(servers.map((server) => server.stop()));
}
