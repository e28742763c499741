import type { Counter } from 'prom-client';
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { counter } from '../../../common/metrics.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { ConflictError, removalOf } from '../../catalog/change.ts';
import type { Table } from '../../catalog/table.ts';
import { scanAll } from '../../query/external/text-source.ts';
import { quoteName } from '../../sql/names.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import { rootAccount } from '../../state/access/bootstrap.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import type { Committer } from '../../write/commit.ts';
import { type RowWriter, rowsOfQuery } from '../../write/write-rows.ts';
import type { Writes } from '../../write/writes.ts';
import type { JobRunner } from '../runner.ts';
import type { CacheRebalancer } from '../warm-up/rebalancer.ts';
import { chooseMerges } from './merge-policy.ts';

/** A table that has gone this long without a load has its last small files merged. */
const QUIET_MS = 60_000;

function holdsDroppedColumn({ rowGroups: [first] }: DataFile, { columns }: Table): boolean {
  const stats = first?.stats ?? {};
  return Object.keys(stats).length > columns.filter(({ fieldId }) => fieldId in stats).length;
}

interface Uses
  extends Pick<Shared, 'databases' | 'tableFiles' | 'globalVariables' | 'directory' | 'cluster' | 'registry'> {
  writes: Writes;
  writer: RowWriter;
  committer: Committer;
  rebalancer: CacheRebalancer;
  jobs: JobRunner;
}

/** Merges a table's small files. */
export class Compaction {
  readonly #uses: Uses;
  /** Files that merging would not make fewer, such as those of very wide rows. */
  readonly #settled = new WeakSet<DataFile>();
  readonly #merged: Counter;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Small files that were merged into larger ones.';
    this.#merged = counter(uses.registry, 'bulkhead_fe_compacted_files_total', help);
  }

  /** Merges as far as is worthwhile, as part of the caller's statement. Later loads are left, or it might never end. */
  async compactNow(table: Table, execution: Execution): Promise<void> {
    const { tableFiles } = this.#uses;
    const keys = new Set((await tableFiles.snapshot(table)).files.map(({ key }) => key));
    for (;;) {
      execution.signal.throwIfAborted();
      const merges = await this.#nextMerges(table, true, keys);
      if (merges.length === 0) break;
      for (const files of merges) for (const { key } of await this.#merge(table, files, execution)) keys.add(key);
    }
    // A file that still has the values of a dropped column is rewritten, however large it is.
    for (const file of (await tableFiles.snapshot(table)).files) {
      if (holdsDroppedColumn(file, table)) await this.#merge(table, [file], execution);
    }
  }

  /** One step of the background job, over the tables that this FE has written. */
  async compactRecent(signal: AbortSignal): Promise<void> {
    const { databases, writes, globalVariables, jobs } = this.#uses;
    if (globalVariables.current.get('disable_auto_compaction')) return;
    for await (const [id, write] of inTurns([...writes.recent])) {
      const table = databases.withId(id);
      const quiet = Date.now() - write.atMs >= QUIET_MS;
      const wanted = table && table.properties.disable_auto_compaction?.toLowerCase() !== 'true';
      const merges = wanted ? await this.#nextMerges(table, quiet) : [];
      signal.throwIfAborted();
      if (table && merges.length > 0) {
        await this.#mergeInBackground(table, merges, write.group).catch((err: unknown) => {
          if (!(err instanceof ConflictError)) jobs.report('compact', { err, table: table.name });
        });
      } else if (quiet && writes.recent.get(id) === write) {
        writes.recent.delete(id);
      }
    }
  }

  /** In the compute group that wrote the table, so that readers' groups do not pay. */
  async #mergeInBackground(table: Table, merges: DataFile[][], writer: ComputeGroup | undefined): Promise<void> {
    const { cluster, directory, jobs } = this.#uses;
    const group = [...(writer ? [writer] : []), ...cluster.groups].find((one) => cluster.liveBackends(one).length > 0);
    if (!group) return;
    const sql = `ADMIN COMPACT TABLE ${quoteName(table.database)}.${quoteName(table.name)}`;
    const payer = { account: rootAccount(directory.current), clientHost: '', sql, settings: { computeGroup: group } };
    await jobs.charge(payer, async (execution) => {
      for (const files of merges) await this.#merge(table, files, execution);
    });
  }

  /** `among` holds the keys of the files that may take part. */
  async #nextMerges(table: Table, quiet: boolean, among?: Set<string>): Promise<DataFile[][]> {
    const { files } = await this.#uses.tableFiles.snapshot(table);
    const candidates = files.filter((file) => !this.#settled.has(file) && (among?.has(file.key) ?? true));
    return chooseMerges(table, candidates, quiet);
  }

  /** Gives the files that it committed. Throws ConflictError if another statement got to the old ones first. */
  async #merge(table: Table, replaced: DataFile[], execution: Execution): Promise<DataFile[]> {
    const { committer, writer, rebalancer } = this.#uses;
    const source = (files: DataFile[]): TableSource => ({
      name: `${table.database}.${table.name}`,
      columns: table.columns,
      files,
    });
    const scan = scanAll(source(replaced));
    const rows = rowsOfQuery({ root: scan, nextColumnId: scan.columns.length }, table.columns);
    // Columns that no reader wants must not enter the cache.
    const variables = execution.variables.with('disable_file_cache', 'true');
    const { files: added } = await writer.writeRows(
      table,
      { ...rows, inBackground: true },
      { ...execution, variables },
    );
    if (added.length >= replaced.length && !replaced.some((file) => holdsDroppedColumn(file, table))) {
      for (const file of replaced) this.#settled.add(file);
      return [];
    }
    await rebalancer.warmReplacements(replaced, source(added), execution.signal);
    const readVersion = Math.max(...replaced.map(({ addedVersion = 0 }) => addedVersion));
    await committer.commit(
      [{ table, operation: 'COMPACT', readVersion, added, removed: replaced.map(removalOf) }],
      execution,
    );
    this.#merged.inc(replaced.length);
    return added;
  }
}
