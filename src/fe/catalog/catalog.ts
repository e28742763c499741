import { randomUUID } from 'node:crypto';
import type { CompiledQuery, Kysely, Transaction } from 'kysely';
import { exponentialBuckets, Histogram, type Registry } from 'prom-client';
import { coalesce } from '../../common/coalesce.ts';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { catalogVersion, migrate, SCHEMA_TOPIC } from './migrate.ts';
import { markChanged } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';

export type CatalogTransaction = Transaction<CatalogSchema>;

/** A part of the catalog held in memory. `current` is replaced, never changed, when its topic is written. */
export interface Mirror<T> {
  readonly current: T;
  onChange(listener: () => void): void;
}

function unavailable(error: unknown): BulkheadError {
  if (error instanceof BulkheadError) return error;
  return new BulkheadError('UNAVAILABLE', `The catalog database failed: ${messageOf(error)}`, { cause: error });
}

/**
 * The durable state that all FEs share. Every write names the topics it changes. Every statement starts with `catchUp`,
 * at most one indexed read that finds the changed topics, so it sees all that any FE committed before it began.
 */
export class Catalog {
  readonly clusterId: string;
  readonly refresh = coalesce(() => this.#applyChanges());
  /** Undefined if the latest refresh succeeded. */
  whyUnusable: string | undefined;
  readonly #db: Kysely<CatalogSchema>;
  readonly #changesSince: CompiledQuery<CatalogSchema['revisions']>;
  readonly #revisions = new Map<string, number>();
  readonly #reloads: { topic: string; reload: () => Promise<void> }[] = [];
  readonly #writeSeconds = new Histogram({
    name: 'bulkhead_fe_catalog_write_seconds',
    help: 'Time that a change to the catalog takes, with its wait for other writers',
    buckets: exponentialBuckets(0.001, 4, 8),
    registers: [],
  });
  #seenRevision = 0;
  readonly #isShared: boolean;
  /** This FE's own writes, and how many of them the mirrors show. */
  #writes = 0;
  #writesSeen = 0;

  private constructor(db: Kysely<CatalogSchema>, clusterId: string, isShared: boolean) {
    this.#isShared = isShared;
    this.#db = db;
    this.clusterId = clusterId;
    this.#changesSince = db.selectFrom('revisions').selectAll().where('revision', '>', 0).compile();
  }

  /** `isShared` is whether other FEs may write to it. */
  static async open(db: Kysely<CatalogSchema>, isShared = true): Promise<Catalog> {
    await migrate(db);
    await db
      .insertInto('cluster')
      .values({ singleton: 1, cluster_id: randomUUID(), counter: 10_000 })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const cluster = await db.selectFrom('cluster').selectAll().executeTakeFirstOrThrow();
    const catalog = new Catalog(db, cluster.cluster_id, isShared);
    await catalog.refresh();
    return catalog;
  }

  /** Ends when the mirrors show every write that any FE had reported as done. */
  catchUp(): Promise<void> | undefined {
    return this.#isShared || this.#writesSeen < this.#writes ? this.refresh() : undefined;
  }

  exportMetrics(registry: Registry): void {
    registry.registerMetric(this.#writeSeconds);
  }

  /** Grows whenever the topic is written. */
  revisionOf(topic: string): number {
    return this.#revisions.get(topic) ?? 0;
  }

  async mirror<T>(topic: string, load: (tx: CatalogTransaction, previous?: T) => Promise<T>): Promise<Mirror<T>> {
    const listeners: (() => void)[] = [];
    let current: T;
    let revision: number;
    // A refresh during the read may pass a write that the read is too early for, and no later one would bring it.
    do {
      revision = this.revisionOf(topic);
      current = await this.read(load);
    } while (revision !== this.revisionOf(topic));
    const mirror = {
      current,
      onChange: (listener: () => void) => void listeners.push(listener),
    };
    const reload = async (): Promise<void> => {
      mirror.current = await this.read((tx) => load(tx, mirror.current));
      for (const listener of listeners) listener();
    };
    this.#reloads.push({ topic, reload });
    return mirror;
  }

  /** Runs `work` on one consistent snapshot. Use only `tx` inside it: SQLite has a single connection. */
  async read<T>(work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    try {
      return await this.#db.transaction().setIsolationLevel('repeatable read').execute(work);
    } catch (error) {
      throw unavailable(error);
    }
  }

  /**
   * Runs `work` atomically, with no other writer on any FE, and returns once the topics' mirrors show the change.
   * Checks that guard the change must read `tx`, since a mirror may be a moment behind.
   */
  async write<T>(topics: readonly string[], work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    const transaction = async (tx: CatalogTransaction): Promise<T> => {
      await markChanged(tx, topics);
      await catalogVersion(tx);
      return work(tx);
    };
    const stopTimer = this.#writeSeconds.startTimer();
    const result = await this.#db
      .transaction()
      .execute(transaction)
      .catch((error: unknown) => Promise.reject(unavailable(error)))
      .finally(stopTimer);
    this.#writes++;
    // The write is durable, so it must not be reported as failed; the next statement refreshes again.
    await this.refresh().catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    await this.#db.destroy();
  }

  async #readChanges(): Promise<CatalogSchema['revisions'][]> {
    const query = { ...this.#changesSince, parameters: [this.#seenRevision] };
    const { rows } = await this.#db.executeQuery<CatalogSchema['revisions']>(query);
    if (rows.some(({ topic }) => topic === SCHEMA_TOPIC)) await catalogVersion(this.#db);
    return rows;
  }

  async #applyChanges(): Promise<void> {
    const writes = this.#writes;
    const rows = await this.#readChanges().catch((error: unknown) => {
      this.whyUnusable =
        error instanceof BulkheadError ? 'the catalog is newer than this FE' : 'the catalog is out of reach';
      throw unavailable(error);
    });
    this.whyUnusable = undefined;
    for (const { topic, reload } of this.#reloads) {
      if (rows.some((row) => row.topic === topic)) await reload();
    }
    for (const { topic, revision } of rows) {
      this.#revisions.set(topic, revision);
      this.#seenRevision = Math.max(this.#seenRevision, revision);
    }
    this.#writesSeen = writes;
  }
}
