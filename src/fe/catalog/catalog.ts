import { randomUUID } from 'node:crypto';
import { type CompiledQuery, type Kysely, sql, type Transaction } from 'kysely';
import { exponentialBuckets, Histogram, type Registry } from 'prom-client';
import { coalesce } from '../../common/coalesce.ts';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import type { Logger } from '../../common/log.ts';
import { GoneBackError, latestWrite, type Mark, recordGoingBack, stampWrite } from './history.ts';
import type { LastSeen } from './last-seen.ts';
import { catalogVersion, migrate, SCHEMA_TOPIC } from './migrate.ts';
import { markChanged } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';
import { runTogether, type Write } from './shared-commit.ts';

export type CatalogTransaction = Transaction<CatalogSchema>;

/** A part of the catalog held in memory. `current` is replaced, never changed, when its topic is written. */
export interface Mirror<T> {
  readonly current: T;
  onChange(listener: () => void): void;
}

export interface CatalogOptions {
  /** What this FE knew when it last ran. */
  lastSeen?: LastSeen;
  log?: Logger;
}

type Change = CatalogSchema['revisions'];
type ChangeOrMark = (Change & { stamp: null }) | (Mark & { topic: null });

interface WaitingWrite extends Write {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The first of them waits for all. PostgreSQL also slows down past 64 savepoints in a transaction. */
const WRITES_PER_COMMIT = 32;

/** SQLite's and PostgreSQL's codes for a disk that is full, failing or read-only, and for a standby. */
const UNWRITABLE = /^(SQLITE_(FULL|IOERR|READONLY)|53100$|58030$|25006$)/;

function unavailable(error: unknown): BulkheadError {
  if (error instanceof BulkheadError) return error;
  return new BulkheadError('UNAVAILABLE', `The catalog database failed: ${messageOf(error)}`, { cause: error });
}

/**
 * The durable state that all FEs share. Every write names the topics it changes. Every statement starts with `catchUp`,
 * at most one indexed read that finds the changed topics, so it sees all that any FE committed before it began.
 * That read, and every transaction, also checks that the database still has the last write that this FE knows of.
 */
export class Catalog {
  readonly clusterId: string;
  readonly refresh = coalesce(() => this.#applyChanges());
  readonly #db: Kysely<CatalogSchema>;
  readonly #changesSince: CompiledQuery<ChangeOrMark>;
  readonly #log: Logger | undefined;
  readonly #revisions = new Map<string, number>();
  readonly #reloads: { topic: string; reload: (afresh: boolean) => Promise<void> }[] = [];
  readonly #goingBackListeners: (() => void)[] = [];
  readonly #waitingWrites: WaitingWrite[] = [];
  #isWriting = false;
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
  #lastWrite: Mark | undefined;
  /** Whether the mirrors may hold lost writes, and how often they have been rid of such. */
  #isAhead = false;
  #timesGoneBack = 0;
  /** Each is undefined if the latest refresh, or write, succeeded. */
  #whyUnreadable: string | undefined;
  #whyUnwritable: string | undefined;

  private constructor(db: Kysely<CatalogSchema>, clusterId: string, isShared: boolean, log?: Logger) {
    this.#log = log;
    this.#isShared = isShared;
    this.#db = db;
    this.clusterId = clusterId;
    this.#changesSince = sql<ChangeOrMark>`
      select topic, revision, null as stamp from revisions where revision > ${0}
      union all select null, revision, stamp from history where revision >= ${0}`.compile(db);
  }

  /** `isShared` is whether other FEs may write to it. */
  static async open(
    db: Kysely<CatalogSchema>,
    isShared = true,
    { lastSeen, log }: CatalogOptions = {},
  ): Promise<Catalog> {
    await migrate(db);
    await db.transaction().execute((tx) =>
      tx
        .insertInto('cluster')
        .values({ singleton: 1, cluster_id: randomUUID(), counter: 10_000 })
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
    const cluster = await db.selectFrom('cluster').selectAll().executeTakeFirstOrThrow();
    const catalog = new Catalog(db, cluster.cluster_id, isShared, log);
    catalog.#lastWrite = lastSeen?.clusterId === catalog.clusterId ? lastSeen : await latestWrite(db);
    await catalog.refresh();
    return catalog;
  }

  get whyUnusable(): string | undefined {
    return this.#whyUnreadable ?? this.#whyUnwritable;
  }

  /** The highest that the mirrors show. They show every earlier one too. */
  get revision(): number {
    return this.#seenRevision;
  }

  get lastSeen(): LastSeen | undefined {
    return this.#lastWrite && { ...this.#lastWrite, clusterId: this.clusterId };
  }

  /** `listener` is called once the mirrors show a catalog that has gone back in time, before any write to it. */
  onGoingBack(listener: () => void): void {
    this.#goingBackListeners.push(listener);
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
    const reload = async (afresh: boolean): Promise<void> => {
      mirror.current = await this.read((tx) => load(tx, afresh ? undefined : mirror.current));
      for (const listener of listeners) listener();
    };
    this.#reloads.push({ topic, reload });
    return mirror;
  }

  /** Runs `work` on one consistent snapshot. It waits for no writer. Use only `tx` inside it: SQLite has one reader. */
  async read<T>(work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    const snapshot = this.#db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only');
    try {
      return await snapshot.execute((tx) => this.#readChanges(tx).then(() => work(tx)));
    } catch (error) {
      throw unavailable(error);
    }
  }

  /**
   * Runs `work` atomically, with no other writer on any FE, and returns once the topics' mirrors show the change.
   * Checks that guard the change must read `tx`, since a mirror may be a moment behind. Writes that wait together
   * run one after another in one transaction, so `work` must wait for nothing but `tx`.
   */
  async write<T>(topics: readonly string[], work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    const timesGoneBack = this.#timesGoneBack;
    const checked = (tx: CatalogTransaction): Promise<T> =>
      // The caller may have taken ids or definitions from the lost writes.
      this.#isAhead || timesGoneBack !== this.#timesGoneBack ? Promise.reject(new GoneBackError()) : work(tx);
    const stopTimer = this.#writeSeconds.startTimer();
    const result = await new Promise<T>((resolve, reject) => {
      this.#waitingWrites.push({ topics, work: checked, resolve, reject });
      if (!this.#isWriting) void this.#writeAll();
    }).finally(stopTimer);
    // The write is durable, so it must not be reported as failed; the next statement refreshes again.
    await this.refresh().catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    await this.#db.destroy();
  }

  async #writeAll(): Promise<void> {
    this.#isWriting = true;
    while (this.#waitingWrites.length > 0) {
      const writes = this.#waitingWrites.splice(0, WRITES_PER_COMMIT);
      try {
        const [mark, outcomes] = await this.#commit(async (tx) => {
          await markChanged(tx, writes[0]?.topics ?? []);
          await this.#readChanges(tx);
          return [await stampWrite(tx), await runTogether(tx, writes)] as const;
        });
        this.#noteWrite(mark);
        this.#writes++;
        for (const [index, outcome] of outcomes.entries()) {
          if (outcome.status === 'fulfilled') writes[index]?.resolve(outcome.value);
          else writes[index]?.reject(unavailable(outcome.reason));
        }
      } catch (error) {
        for (const { reject } of writes) reject(error);
      }
    }
    this.#isWriting = false;
  }

  async #commit<T>(work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    try {
      const result = await this.#db.transaction().execute(work);
      this.#whyUnwritable = undefined;
      return result;
    } catch (error) {
      if (UNWRITABLE.test(String((error as { code?: string }).code))) {
        this.#whyUnwritable = `the catalog cannot be written: ${messageOf(error)}`;
      }
      throw unavailable(error);
    }
  }

  #noteWrite({ revision, stamp }: Mark): void {
    if (revision > (this.#lastWrite?.revision ?? 0)) this.#lastWrite = { revision, stamp };
  }

  /** Throws GoneBackError if the database lacks a write that this FE has seen. */
  async #readChanges(db: Kysely<CatalogSchema>): Promise<Change[]> {
    const known = this.#lastWrite;
    const parameters = [this.#seenRevision, known?.revision ?? 0];
    const { rows } = await db.executeQuery<ChangeOrMark>({ ...this.#changesSince, parameters });
    const changes = rows.filter((row) => row.topic !== null);
    if (changes.some(({ topic }) => topic === SCHEMA_TOPIC)) await catalogVersion(db);
    const marks = rows.filter((row) => row.topic === null);
    if (known && !marks.some(({ stamp }) => stamp === known.stamp)) throw new GoneBackError();
    for (const mark of marks) this.#noteWrite(mark);
    return changes;
  }

  async #goBack(): Promise<void> {
    this.#isAhead = true;
    const lost = this.#lastWrite as Mark;
    const topics = this.#reloads.map(({ topic }) => topic);
    const [isNews, mark] = await this.#commit(async (tx) => {
      await markChanged(tx, []);
      await catalogVersion(tx);
      return [await recordGoingBack(tx, lost, topics), await stampWrite(tx)] as const;
    });
    this.#lastWrite = mark;
    this.#seenRevision = 0;
    const remedy = 'clean-up is off until SET GLOBAL disable_clean_up = false';
    if (isNews) this.#log?.error(`the catalog has gone back in time and lost its latest changes; ${remedy}`);
  }

  async #applyChanges(): Promise<void> {
    const writes = this.#writes;
    const changes = await this.#readChanges(this.#db)
      .catch(async (error: unknown) => {
        if (!(error instanceof GoneBackError)) throw error;
        await this.#goBack();
        return this.#readChanges(this.#db);
      })
      .catch((error: unknown) => {
        if (this.#isAhead) this.#whyUnreadable = 'the catalog has gone back in time';
        else if (error instanceof BulkheadError) this.#whyUnreadable = 'the catalog is newer than this FE';
        else this.#whyUnreadable = 'the catalog is out of reach';
        throw unavailable(error);
      });
    this.#whyUnreadable = undefined;
    for (const { topic, reload } of this.#reloads) {
      if (this.#isAhead || changes.some((change) => change.topic === topic)) await reload(this.#isAhead);
    }
    if (this.#isAhead) this.#revisions.clear();
    for (const { topic, revision } of changes) {
      this.#revisions.set(topic, revision);
      this.#seenRevision = Math.max(this.#seenRevision, revision);
    }
    this.#writesSeen = writes;
    if (!this.#isAhead) return;
    this.#isAhead = false;
    this.#timesGoneBack++;
    for (const listener of this.#goingBackListeners) listener();
  }
}
