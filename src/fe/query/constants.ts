import { LRUCache } from 'lru-cache';
import { MAX_STRING_GROWTH_BYTES } from '../../common/limits.ts';
import type { Value } from '../../common/types.ts';
import { memoize } from '../planner/memoize.ts';
import type { Scalar } from '../sql/relation.ts';
import type { LocalDuckdb } from './local-duckdb.ts';
import { localSql } from './local-sql.ts';

type Values = (Value | undefined)[];

/** When a batch fails, each constant is tried alone, but only this many: the rest are computed at run time. */
const MAX_TRIED_ALONE = 32;

/** Dashboards repeat a few short expressions, and a call to DuckDB takes longer than the rest of planning. */
const MAX_REMEMBERED = 1024;
const MAX_REMEMBERED_LENGTH = 4096;

const rememberedBy = memoize((_: LocalDuckdb) => new LRUCache<string, Values>({ max: MAX_REMEMBERED }));

function lengthOf(value: Value | undefined): number {
  return typeof value === 'string' || Buffer.isBuffer(value) ? value.length : 0;
}

async function evaluateBatch(duckdb: LocalDuckdb, constants: Scalar[], signal: AbortSignal): Promise<Values> {
  const items = constants.map((value, id) => ({ column: { id, name: '', type: value.type }, value }));
  const sql = localSql({ kind: 'project', input: { kind: 'values', columns: [], rows: [[]] }, items });
  if (sql === undefined) return [];
  const remembered = rememberedBy(duckdb);
  const known = remembered.get(sql);
  if (known) return known;
  const types = constants.map((constant) => constant.type);
  const [row = []] = (await duckdb.rows(sql, types, signal)) ?? [];
  const length = row.reduce((sum: number, value) => sum + lengthOf(value), sql.length);
  if (row.length > 0 && length <= MAX_REMEMBERED_LENGTH) remembered.set(sql, row);
  return row.map((value) => (lengthOf(value) > MAX_STRING_GROWTH_BYTES ? undefined : value));
}

/** A constant that fails has no value here. The query fails only if a row reaches it. */
export async function evaluateConstants(
  duckdb: LocalDuckdb,
  constants: Scalar[],
  signal: AbortSignal,
): Promise<Values> {
  try {
    return await evaluateBatch(duckdb, constants, signal);
  } catch {
    signal.throwIfAborted();
    if (constants.length === 1) return [];
    const values: Values = [];
    for (const constant of constants.slice(0, MAX_TRIED_ALONE)) {
      values.push((await evaluateConstants(duckdb, [constant], signal))[0]);
    }
    return values;
  }
}
