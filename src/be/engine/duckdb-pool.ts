import { addon, type Handle } from '../../common/addon.ts';

/** A duck::InstancePool, whose instances read Parquet. */
export type DuckdbPool = Handle<'duckdb pool'>;

export interface DuckdbPoolOptions {
  /** For each instance. What they hold together is bounded by the accounts of their queries. */
  memoryLimitBytes: number;
  /** The one folder whose files SQL may read. */
  allowedDirectory: string;
}

interface Functions {
  createDuckdbPool(options: DuckdbPoolOptions): DuckdbPool;
}

/** Opens the first instance before it returns. */
export function createDuckdbPool(options: DuckdbPoolOptions): DuckdbPool {
  return addon<Functions>().createDuckdbPool(options);
}
