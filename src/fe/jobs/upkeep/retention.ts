/** Makes and drops partitions as tables' properties ask. Every FE does, and of two that agree only one commits. */
import type { Counter } from 'prom-client';
import { messageOf } from '../../../common/errors.ts';
import { counter } from '../../../common/metrics.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { ConflictError } from '../../catalog/change.ts';
import { dynamicChanges } from '../../catalog/partitions/dynamic.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { agedPartitions, expiryOf, hasRetention } from '../../catalog/partitions/expiry.ts';
import type { Layout, NewPartition, Partition } from '../../catalog/partitions/layout.ts';
import { changeOfLayout } from '../../catalog/partitions/placement.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import type { Table } from '../../catalog/table.ts';
import { RetentionCondition } from '../../query/retention-condition.ts';
import type { Shared } from '../../state/shared.ts';
import type { Committer } from '../../write/commit.ts';
import type { JobRunner } from '../runner.ts';
import type { Compaction } from './compaction.ts';

export const KEEP_PARTITIONS = 'keep partitions';

/** Loads that make partitions can keep getting in first. The next round then tries again. */
const MAX_ATTEMPTS = 10;

/** What this FE last did to a table. */
export interface Outcome {
  checkedAtMs: number;
  changedAtMs?: number;
  failures: { create?: string; drop?: string };
}

interface Uses extends Pick<Shared, 'catalog' | 'databases' | 'tableFiles' | 'globalVariables' | 'registry'> {
  committer: Committer;
  compaction: Compaction;
  jobs: JobRunner;
}

export class Retention {
  readonly #uses: Uses;
  readonly #outcomes = new WeakMap<Table, Outcome>();
  readonly #dropped: Counter;
  #lastRoundMs = 0;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Partitions that were dropped because their tables no longer keep them';
    this.#dropped = counter(uses.registry, 'bulkhead_fe_expired_partitions_total', help);
  }

  outcomeOf(table: Table): Outcome | undefined {
    return this.#outcomes.get(table);
  }

  /** One step of the background job. */
  async keepAll(signal: AbortSignal): Promise<void> {
    const { catalog, databases, globalVariables, jobs } = this.#uses;
    if (Date.now() - this.#lastRoundMs < 1000 * globalVariables.current.get('dynamic_partition_check_interval_seconds'))
      return;
    await catalog.catchUp();
    this.#lastRoundMs = Date.now();
    for await (const table of inTurns(databases.allTables().filter(hasRetention))) {
      for (const err of await this.keep(table.id, signal)) jobs.report(KEEP_PARTITIONS, { err, table: table.name });
    }
  }

  /** Gives its failures, which the table's outcome has too. Dropping comes first, as it may make room. */
  async keep(tableId: number, signal: AbortSignal): Promise<unknown[]> {
    const { databases, globalVariables } = this.#uses;
    const table = databases.withId(tableId);
    if (!table || !globalVariables.current.get('dynamic_partition_enable')) return [];
    const outcome: Outcome = { ...this.#outcomes.get(table), checkedAtMs: Date.now(), failures: {} };
    const errors: unknown[] = [];
    for (const step of ['drop', 'create'] as const) {
      try {
        if (await this.#untilCommitted(tableId, step, signal)) outcome.changedAtMs = Date.now();
      } catch (error) {
        signal.throwIfAborted();
        outcome.failures[step] = messageOf(error);
        errors.push(error);
      }
    }
    this.#outcomes.set(table, outcome);
    return errors;
  }

  /** False if there was nothing to do. */
  async #untilCommitted(tableId: number, step: 'drop' | 'create', signal: AbortSignal): Promise<boolean> {
    const { catalog, databases, tableFiles, committer, compaction } = this.#uses;
    for (let attempt = 1; ; attempt++) {
      const table = databases.withId(tableId);
      if (!table || !hasRetention(table)) return false;
      const layout = await tableFiles.layout(table);
      const expired = step === 'drop' ? await this.#expired(table, layout, signal) : [];
      const added = step === 'create' ? this.#missing(table, layout) : [];
      if (expired.length + added.length === 0) return false;
      const next = edited(layout, { removed: expired, added });
      const change = changeOfLayout(table, step === 'drop' ? 'EXPIRE PARTITION' : 'ADD PARTITION', layout, next);
      try {
        await compaction.placeLoose(change);
        await committer.commit([change], undefined);
        this.#dropped.inc(expired.length);
        return true;
      } catch (error) {
        if (!(error instanceof ConflictError) || attempt === MAX_ATTEMPTS) throw error;
        await catalog.refresh();
      }
    }
  }

  get #timeZone(): string {
    return this.#uses.globalVariables.current.get('time_zone');
  }

  #missing(table: Table, layout: Layout): NewPartition[] {
    return dynamicChanges(table, layout, Date.now(), this.#timeZone).missing;
  }

  async #expired(table: Table, layout: Layout, signal: AbortSignal): Promise<Partition[]> {
    const [nowMs, zone] = [Date.now(), this.#timeZone];
    const { condition: text } = expiryOf(table);
    const condition =
      text === undefined ? undefined : new RetentionCondition(text, schemeOf(table), nowMs, zone, signal);
    const all = [
      ...dynamicChanges(table, layout, nowMs, zone).expired,
      ...agedPartitions(table, layout, nowMs, zone),
      ...((await condition?.expired(layout.regular.partitions)) ?? []),
    ];
    return [...new Set(all)];
  }
}
