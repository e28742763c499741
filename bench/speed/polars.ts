/** Polars is large and serves only as a rival, so it is no dependency: docs/performance.md tells how to add it. */
import { createRequire } from 'node:module';
import type { Contender, StoredFiles } from './contenders.ts';

interface Frame {
  select(columns: unknown): Frame;
  rows(): unknown[][];
}

interface LazyFrame {
  collect(): Promise<Frame>;
}

interface Polars {
  String: unknown;
  all(): { cast(type: unknown): unknown };
  readParquet(path: string): Frame;
  concat(frames: Frame[], options: { how: 'vertical'; rechunk: boolean }): Frame;
  SQLContext(tables: Record<string, Frame>): { execute(sql: string): LazyFrame };
}

/** Its SQL interface, over data frames in memory. */
export function openPolars(stored: StoredFiles): Contender {
  const polars: Polars = createRequire(import.meta.url)('nodejs-polars');
  const read = (paths: string[]): Frame =>
    polars.concat(
      paths.map((path) => polars.readParquet(path)),
      { how: 'vertical', rechunk: false },
    );
  const context = polars.SQLContext(
    Object.fromEntries(Object.entries(stored).map(([table, paths]) => [table, read(paths)])),
  );
  // As text, since JavaScript's numbers would round what Polars has exactly.
  return async ({ sql, duckdb = sql }) =>
    (await context.execute(duckdb).collect()).select(polars.all().cast(polars.String)).rows();
}
