export interface BenchTable {
  name: string;
  /** What follows the name in CREATE TABLE. */
  definition: string;
  /** The DuckDB query that generates its rows. */
  rows: string;
}

export interface BenchQuery {
  name: string;
  /** Its rows must come in one order only. */
  sql: string;
  /** Where DuckDB spells it differently. */
  duckdb?: string;
}

export interface Suite {
  name: string;
  title: string;
  tables: readonly BenchTable[];
  queries: readonly BenchQuery[];
}
