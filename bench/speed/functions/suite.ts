/** Each family of functions beside DuckDB's nearest equivalent. A family may read the analyst's tables, or bring its own. */
import { analystTables } from '../analyst-tables.ts';
import { type BenchTable, queriesOf, type Suite } from '../suite.ts';
import { ARRAYS } from './arrays.ts';
import { PATHS } from './paths.ts';
import { SKETCHES } from './sketches.ts';
import { TEXT } from './text.ts';

export interface Family {
  tables?(rows: number): BenchTable[];
  /** As `queriesOf` takes them. */
  queries: Record<string, string>;
}

const FAMILIES: Family[] = [SKETCHES, TEXT, PATHS, ARRAYS];

export function functionsSuite(rows: number): Suite {
  return {
    name: 'functions',
    title: `Families of functions, over ${rows.toLocaleString('en')} rows`,
    tables: [...analystTables(rows), ...FAMILIES.flatMap((family) => family.tables?.(rows) ?? [])],
    queries: FAMILIES.flatMap((family) => queriesOf(family.queries)),
  };
}
