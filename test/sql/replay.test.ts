import { readdirSync, readFileSync } from 'node:fs';
import type { Connection } from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connectAs, queryLines, startQueryCluster, VARIANTS, type Variant } from '../query/variants.ts';
import type { TestCluster } from '../support/cluster.ts';
import { parseSqlFile, type SqlRecord } from './sql-file.ts';

const FILES = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.test'));

let cluster: TestCluster;
let databases = 0;

beforeAll(async () => {
  cluster = await startQueryCluster();
});

afterAll(() => cluster?.stop());

async function check(record: SqlRecord, place: string, connection: Connection) {
  const outcome = await queryLines(connection, record.sql).catch((error) => `Error: ${error.message}`);
  if (record.error) expect.soft(String(outcome), place).toMatch(new RegExp(`^Error: .*${record.error}`));
  else if (record.rowsort && Array.isArray(outcome))
    expect.soft(outcome.sort(), place).toEqual(record.rows?.toSorted());
  else expect.soft(outcome, place).toEqual(record.rows);
}

/** Each variant has its own tables, written by the other group, so its first read of a column is cold. */
async function replay(file: string, variant: Variant) {
  const database = `replay_${++databases}`;
  await cluster.query(`CREATE DATABASE ${database}`);
  const reader = await connectAs(cluster, variant, database);
  const writer = await connectAs(cluster, { ...variant, group: variant.group === 'one' ? 'three' : 'one' }, database);
  for (const record of parseSqlFile(readFileSync(new URL(file, import.meta.url), 'utf8'))) {
    const place = `${file}:${record.line}: ${record.sql}`;
    if (!record.rows && !record.error) {
      await writer.query(record.sql).catch((error) => expect.fail(`${place}: ${error.message}`));
      continue;
    }
    await check(record, `${place} (cold)`, reader);
    await check(record, `${place} (warm)`, reader);
    if (record.native && variant.native && !variant.spill) {
      const plan = await queryLines(reader, `EXPLAIN ${record.sql}`);
      expect.soft(plan.join('\n'), place).not.toContain('[duckdb]');
    }
  }
  await Promise.all([reader.end(), writer.end()]);
}

describe.each(FILES)('%s', (file) => {
  test.each(VARIANTS)('$name', (variant) => replay(file, variant));
});
