/** A user under policies gets the answers, and the errors, of tables that hold only what they may see. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeQuery } from '../query/differential/queries.ts';
import { Random } from '../query/differential/random.ts';
import { createTable, type GeneratedTable, makeTables } from '../query/differential/tables.ts';
import { Oracle } from '../query/oracle.ts';
import { queryLines, startQueryCluster } from '../query/variants.ts';
import type { TestCluster } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';

const QUERIES_PER_SEED = 150;

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startQueryCluster(['g', 'g']);
  await cluster.query('CREATE USER ann; GRANT SELECT_PRIV ON *.* TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP g TO ann');
});
afterAll(() => cluster.stop());

/** It hides the largest numbers, so that arithmetic overflows on hidden rows alone. */
function rulesFor({ columns }: GeneratedTable, random: Random) {
  const large = columns.filter(({ digits }) => digits > 9).map(({ name }) => name);
  const bounded = large.slice(-4).map((name) => `COALESCE(${name} BETWEEN -1000 AND 1000, id % 2 = 0)`);
  const test = [`(id + 1) % ${random.between(2, 5)} > 0`, ...bounded].join(' AND ');
  const masked = columns.slice(2).filter(() => random.chance(0.3));
  return { test, masks: new Map(masked.map(({ name }) => [name, `CASE WHEN k < 30 THEN ${name} END`])) };
}

test.each(SEEDS)('random queries agree with those of a copy, seed %i', { tags: 'slow' }, async (seed) => {
  const random = new Random(seed);
  const tables = makeTables(random);
  const [whole, copy] = [`whole_${seed}`, `copy_${seed}`];
  const oracle = await Oracle.open(cluster, whole);
  await cluster.query(`CREATE DATABASE ${copy}`);
  for (const table of Object.values(tables)) {
    await createTable(oracle, table);
    const { test, masks } = rulesFor(table, random);
    const name = `${whole}.${table.name}`;
    const items = table.columns.map((column) => masks.get(column.name) ?? column.name);
    await cluster.query(`CREATE TABLE ${copy}.${table.name} LIKE ${name};
      INSERT INTO ${copy}.${table.name} SELECT ${items} FROM ${name} WHERE ${test};
      CREATE ROW POLICY some_rows ON ${name} AS RESTRICTIVE TO ann USING (${test})`);
    for (const [column, mask] of masks) {
      await cluster.query(`CREATE DATA MASK POLICY ${column} ON ${name}.${column} TO ann USING (${mask})`);
    }
  }
  oracle.close();
  const clients = await Promise.all([whole, copy].map((database) => cluster.connect({ user: 'ann', database })));
  for (const client of clients) await client.query('SET min_rows_to_distribute = 0');

  let answered = 0;
  for (let count = 0; count < QUERIES_PER_SEED; count++) {
    const { sql, ordered } = makeQuery(random, tables);
    const [actual, expected] = await Promise.all(
      clients.map(async (client) => {
        const lines = await queryLines(client, sql).catch((error) => [`Error ${error.errno}`]);
        // A group of zeros may have either sign.
        const plain = lines.map((line) => line.replace(/(?<=^| )-0(?= |$)/g, '0'));
        return ordered ? plain : plain.sort();
      }),
    );
    // Whether a visible row's overflow is met can depend on the plan. A hidden row's never is.
    if (expected[0]?.startsWith('Error')) continue;
    expect(actual, sql).toEqual(expected);
    if (expected.length > 0) answered++;
  }
  expect(answered).toBeGreaterThan(QUERIES_PER_SEED / 3);
});
