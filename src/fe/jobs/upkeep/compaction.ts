import type { Counter } from 'prom-client';
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { isInlineKey } from '../../../common/file-keys.ts';
import { groupBy } from '../../../common/lists.ts';
import { counter } from '../../../common/metrics.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { type Change, ConflictError, rangesOf, removalOf } from '../../catalog/change.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import type { Shelf } from '../../catalog/partitions/shelves.ts';
import { misreadColumn } from '../../catalog/plain-files.ts';
import { unlessOvertaken } from '../../catalog/rivals.ts';
import { filesNamed } from '../../catalog/snapshots.ts';
import { SYSTEM_DATABASE, type Table } from '../../catalog/table.ts';
import { scanAll } from '../../query/external/text-source.ts';
import { quoteName } from '../../sql/names.ts';
import type { Column, Relation } from '../../sql/relation.ts';
import { RowIds, withRowIds } from '../../sql/row-ids.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import { columnRef } from '../../sql/tree.ts';
import { rootAccount } from '../../state/access/bootstrap.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import { requireColumn } from '../../write/assignment.ts';
import type { Committer } from '../../write/commit.ts';
import { ascending, asRows } from '../../write/keys/key-plan.ts';
import { type RowWriter, rowsOfQuery } from '../../write/write-rows.ts';
import type { Writes } from '../../write/writes.ts';
import type { JobRunner } from '../runner.ts';
import type { CacheRebalancer } from '../warm-up/rebalancer.ts';
import { ANY_GAIN, BUSY_GAIN, chooseOverlapping, QUIET_GAIN } from './key-ranges.ts';
import { chooseMerges, isSmall, leading } from './merge-policy.ts';
import { holdsDeletedRows, isWorthPurging } from './purge-policy.ts';

/** A table or partition that has gone this long without a load has its last small files merged. */
const QUIET_MS = 60_000;
/** A table is looked at this often, and sooner after this many commits, since each small file costs every query. */
const LOOK_EVERY_MS = 5000;
const LOOK_EVERY_COMMITS = 48;
/** Upserts' files overlap, so bounds spare a lookup none of them. */
const LOOK_EVERY_UPSERTS = 16;
/** ADMIN COMPACT begins with an empty version. A merge that read its files before that could bring deleted rows back to disk. */
const ANNOUNCEMENT = 'ADMIN COMPACT';

function holdsDroppedColumn({ rowGroups: [first] }: DataFile, { columns }: Table): boolean {
  const stats = first?.stats ?? {};
  return Object.keys(stats).length > columns.filter(({ fieldId }) => fieldId in stats).length;
}

const isUnsorted = ({ edition = 0 }: DataFile, { sortedSince = 0 }: Table): boolean => edition < sortedSince;

/** Whether a file is worth writing again even if that makes no fewer. */
const isOutdated = (file: DataFile, table: Table): boolean =>
  holdsDroppedColumn(file, table) || isUnsorted(file, table) || isInlineKey(file.key);

/** Yesterday's partition goes quiet while the stream moves on to today's. */
const isQuiet = ({ files }: Shelf): boolean => Date.now() - (files.at(-1)?.committedAtMs ?? 0) >= QUIET_MS;

/** Rows and tombstones never share a file. */
const byKind = (files: readonly DataFile[]): DataFile[][] => [
  ...groupBy(files, (file) => Boolean(file.holdsTombstones)).values(),
];

/** Files to rewrite. Unless it has another `aim`, that must make fewer. */
interface Merge {
  files: DataFile[];
  aim?: 'partitions' | 'ranges' | 'purge';
}

/** Of a key table's partition. */
function rangeMerges(
  table: Table,
  files: readonly DataFile[],
  gain: number,
  eligible: (file: DataFile) => boolean,
): Merge[] {
  const columns = table.keyColumns.map((name) => requireColumn(table, name));
  return byKind(table.key ? files.filter((file) => !isUnsorted(file, table)) : []).flatMap((own) => {
    const chosen = chooseOverlapping(own, columns, gain, eligible);
    return chosen ? [{ files: chosen, aim: 'ranges' }] : [];
  });
}

interface Uses
  extends Pick<Shared, 'databases' | 'tableFiles' | 'globalVariables' | 'directory' | 'cluster' | 'registry'> {
  writes: Writes;
  writer: RowWriter;
  committer: Committer;
  rebalancer: CacheRebalancer;
  jobs: JobRunner;
}

/** Merges a table's small files, and rids files of their deleted rows. */
export class Compaction {
  readonly #uses: Uses;
  /** Files that merging would not make fewer, such as those of very wide rows. */
  readonly #settled = new WeakSet<DataFile>();
  /** Partitions that were found to have nothing to merge, while loads kept coming and once they had stopped. */
  readonly #tidy = { busy: new WeakSet<Shelf>(), quiet: new WeakSet<Shelf>() };
  readonly #announced = new WeakSet<Execution>();
  readonly #lastLooks = new WeakMap<Table, { atMs: number; version: number }>();
  readonly #rewrites = new WeakMap<Table, Promise<void>>();
  readonly #merged: Counter;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Small files that were merged into larger ones.';
    this.#merged = counter(uses.registry, 'bulkhead_fe_compacted_files_total', help);
  }

  /** Merges as far as is worthwhile, as part of the caller's statement. Later loads are left, or it might never end. */
  async compactNow(table: Table, execution: Execution): Promise<void> {
    const { tableFiles, committer } = this.#uses;
    // Only once, or two that run again for each other would never end.
    if (!this.#announced.has(execution)) await committer.commit([{ table, operation: ANNOUNCEMENT }], execution);
    this.#announced.add(execution);
    if (table.partitioning) await this.#place(table, (await tableFiles.snapshot(table)).shelves.loose, execution);
    const keys = new Set((await tableFiles.snapshot(table)).files.map(({ key }) => key));
    const merge = async (each: Merge): Promise<void> => {
      for (const { key } of await this.#merge(table, each, execution)) keys.add(key);
    };
    for (;;) {
      execution.signal.throwIfAborted();
      const merges = await this.#nextMerges(table, true, keys);
      if (merges.length === 0) break;
      for (const each of merges) await merge(each);
    }
    const rewrite = async (isDue: (file: DataFile) => boolean): Promise<void> => {
      const { files, shelves } = await tableFiles.snapshot(table);
      const temporary = shelves.layout.temporary.partitions.flatMap(({ id }) => shelves.of(id).files);
      for (const file of [...files, ...temporary].filter(isDue)) await merge({ files: [file], aim: 'purge' });
    };
    await rewrite((file) => isUnsorted(file, table));
    // Bounds that are too loose to tell could make it go on for ever.
    for (let rounds = table.key ? keys.size : 0; rounds > 0; rounds--) {
      const { regular } = (await tableFiles.snapshot(table)).shelves;
      const merges = regular.flatMap(({ files }) => rangeMerges(table, files, ANY_GAIN, ({ key }) => keys.has(key)));
      if (merges.length === 0) break;
      for (const each of merges) await merge(each);
    }
    // However large it is. This comes last, since the merges above leave none of these.
    await rewrite(
      (file) =>
        holdsDeletedRows(file) ||
        holdsDroppedColumn(file, table) ||
        misreadColumn(file, table) !== undefined ||
        (isInlineKey(file.key) && keys.has(file.key)),
    );
  }

  /**
   * Rewrites the loose files that may have rows of the partitions that a change clears, since it cannot commit before.
   * Throws ConflictError if there were any, as the table's partitions may then be others.
   */
  async placeLoose({ table, clears }: Pick<Change, 'table' | 'clears'>, execution?: Execution): Promise<void> {
    if (typeof clears !== 'object') return;
    const { shelves } = await this.#uses.tableFiles.snapshot(table);
    const files = shelves.looseWithin(schemeOf(table), rangesOf(clears));
    if (files.length === 0) return;
    // It must commit at once, which it would not in the statement's transaction.
    if (execution && !execution.session.transaction) await this.#place(table, files, execution);
    else await this.#inBackground(table, undefined, (own) => this.#place(table, files, own));
    throw new ConflictError(table, 'its files were being sorted into partitions');
  }

  /** Rewrites the files that an Iceberg reader would misread, in the background. Callers share one run. */
  rewriteMisread(table: Table): Promise<void> {
    const running =
      this.#rewrites.get(table) ?? this.#rewriteMisread(table).finally(() => this.#rewrites.delete(table));
    this.#rewrites.set(table, running);
    return running;
  }

  async #rewriteMisread(table: Table): Promise<void> {
    const { tableFiles, writes, jobs } = this.#uses;
    const work = async (execution: Execution): Promise<void> => {
      for await (const { files } of inTurns((await tableFiles.snapshot(table)).shelves.regular)) {
        for (let rest = files.filter((file) => misreadColumn(file, table)); rest.length > 0; ) {
          const some = leading(rest);
          rest = rest.slice(some.length);
          await this.#merge(table, { files: some, aim: 'purge' }, execution);
        }
      }
    };
    const hasRun = await this.#inBackground(table, writes.recent.get(table.id)?.group, work).catch((err: unknown) => {
      if (!(err instanceof ConflictError)) jobs.report('compact', { err, table: table.name });
      throw err;
    });
    if (!hasRun) throw new BulkheadError('UNAVAILABLE', `No backend is up to rewrite files of '${table.name}'`);
  }

  /** One step of the background job, over the tables that this FE has written. */
  async compactRecent(signal: AbortSignal): Promise<void> {
    const { databases, writes, globalVariables, jobs } = this.#uses;
    if (globalVariables.current.get('disable_auto_compaction')) return;
    for await (const [id, write] of inTurns([...writes.recent])) {
      const table = databases.withId(id);
      const quiet = Date.now() - write.atMs >= QUIET_MS;
      const wanted = table && table.properties.disable_auto_compaction?.toLowerCase() !== 'true';
      if (wanted && !(await this.#isDue(table, write.atMs))) continue;
      const merges = wanted ? await this.#nextMerges(table, quiet) : [];
      signal.throwIfAborted();
      const loose = wanted && table.partitioning ? await this.#nextLoose(table) : [];
      if (table && merges.length + loose.length > 0) {
        const work = async (execution: Execution): Promise<void> => {
          await this.#place(table, loose, execution);
          for (const merge of merges) await this.#merge(table, merge, execution);
        };
        await this.#inBackground(table, write.group, work).catch((err: unknown) => {
          if (!(err instanceof ConflictError)) jobs.report('compact', { err, table: table.name });
        });
      } else if (quiet && writes.recent.get(id) === write) {
        writes.recent.delete(id);
      }
    }
  }

  async #isDue(table: Table, writtenAtMs: number): Promise<boolean> {
    const last = this.#lastLooks.get(table);
    const isRecent = last !== undefined && Date.now() - last.atMs < LOOK_EVERY_MS;
    if (isRecent && writtenAtMs < last.atMs) return false;
    const { version } = await this.#uses.tableFiles.snapshot(table);
    if (isRecent && version - last.version < (table.key ? LOOK_EVERY_UPSERTS : LOOK_EVERY_COMMITS)) return false;
    this.#lastLooks.set(table, { atMs: Date.now(), version });
    return true;
  }

  /** In the compute group that wrote the table, so that readers' groups do not pay. False if no BE is up. */
  async #inBackground(
    table: Table,
    writer: ComputeGroup | undefined,
    work: (execution: Execution) => Promise<void>,
  ): Promise<boolean> {
    const { cluster, directory, jobs } = this.#uses;
    const group = [...(writer ? [writer] : []), ...cluster.groups].find((one) => cluster.liveBackends(one).length > 0);
    if (!group) return false;
    const sql = `ADMIN COMPACT TABLE ${quoteName(table.database)}.${quoteName(table.name)}`;
    const payer = { account: rootAccount(directory.current), clientHost: '', sql, settings: { computeGroup: group } };
    // A record of merging the query history would be one more row to merge, for ever.
    await jobs.charge({ ...payer, isRepeat: table.database === SYSTEM_DATABASE }, work);
    return true;
  }

  /** `among` holds the keys of the files that may take part. */
  async #nextMerges(table: Table, isTableQuiet: boolean, among?: Set<string>): Promise<Merge[]> {
    const { regular } = (await this.#uses.tableFiles.snapshot(table)).shelves;
    // The loose files come first.
    return regular.slice(table.partitioning ? 1 : 0).flatMap((shelf) => {
      if (this.#tidy.quiet.has(shelf)) return [];
      const quiet = isTableQuiet || (table.partitioning !== undefined && isQuiet(shelf));
      const tidy = this.#tidy[quiet ? 'quiet' : 'busy'];
      if (tidy.has(shelf)) return [];
      const candidates = shelf.files.filter((file) => !this.#settled.has(file) && (among?.has(file.key) ?? true));
      const merges: Merge[] = byKind(candidates).flatMap((own) => chooseMerges(own, quiet).map((files) => ({ files })));
      if (merges.length === 0 && !among) {
        merges.push(
          ...rangeMerges(table, shelf.files, quiet ? QUIET_GAIN : BUSY_GAIN, (file) => quiet || !isSmall(file)),
        );
      }
      if (!among) {
        const chosen = new Set(merges.flatMap(({ files }) => files));
        const purged = shelf.files.filter(
          (file) => !chosen.has(file) && (isWorthPurging(file, quiet) || (quiet && isInlineKey(file.key))),
        );
        for (const file of purged) merges.push({ files: [file], aim: 'purge' });
      }
      if (merges.length === 0 && !among) tidy.add(shelf);
      return merges;
    });
  }

  async #nextLoose(table: Table): Promise<DataFile[]> {
    const { loose } = (await this.#uses.tableFiles.snapshot(table)).shelves;
    return leading(loose.filter((file) => !this.#settled.has(file)));
  }

  /** Writes the rows of loose files into the partitions that they belong to. */
  async #place(table: Table, loose: readonly DataFile[], execution: Execution): Promise<void> {
    for (let rest = loose; rest.length > 0; ) {
      const files = leading(byKind(rest)[0] as DataFile[]);
      rest = rest.filter((file) => !files.includes(file));
      await this.#merge(table, { files, aim: 'partitions' }, execution).catch((error: unknown) => {
        // The table has no room for their partitions, so trying again would only waste the work.
        if (error instanceof BulkheadError && error.code === 'LIMIT_EXCEEDED')
          for (const file of files) this.#settled.add(file);
        throw error;
      });
    }
  }

  /** Gives the files that it committed. Throws ConflictError if another merge got to the old ones first. */
  async #merge(table: Table, { files: chosen, aim }: Merge, execution: Execution): Promise<DataFile[]> {
    const { tableFiles, committer, writer, rebalancer } = this.#uses;
    // They may have lost rows, or left the table, while other merges ran.
    const snapshot = await tableFiles.snapshot(table);
    const present = filesNamed(snapshot, chosen);
    const replaced = chosen.flatMap(({ key }) => present.get(key) ?? []);
    if (replaced.length === 0) return [];
    const source = (files: DataFile[]): TableSource => ({
      name: `${table.database}.${table.name}`,
      columns: table.columns,
      files,
    });
    const rowIds = new RowIds();
    const scan = scanAll(withRowIds(source(replaced.map(asRows)), rowIds));
    // The sink sorts only as many rows as it holds at once.
    const keys = table.keyColumns.map((name) =>
      ascending(columnRef(scan.columns.find((one) => one.name === name) as Column)),
    );
    const root: Relation = aim === 'ranges' ? { kind: 'sort', input: scan, keys } : scan;
    const moved = columnRef(scan.columns.at(-1) as Column);
    // Unless it is named, a temporary partition's rows would go to the regular ones.
    const home = snapshot.shelves.layout.withId(replaced[0]?.partitionId);
    const partitions = home?.kind === 'temporary' ? { names: [home.name], isTemporary: true } : undefined;
    const rows = { ...rowsOfQuery({ root, nextColumnId: scan.columns.length }, table.columns), moved, partitions };
    // Columns that no reader wants must not enter the cache.
    const variables = execution.variables.with('disable_file_cache', 'true');
    const { files } = await writer.writeRows(table, { ...rows, inBackground: true }, { ...execution, variables });
    const added = files.map((file) => ({ ...file, holdsTombstones: replaced[0]?.holdsTombstones }));
    if (added.length >= replaced.length && !aim && !replaced.some((file) => isOutdated(file, table))) {
      for (const file of replaced) this.#settled.add(file);
      return [];
    }
    await rebalancer.warmReplacements(replaced, source(added), execution.signal);
    const removed = replaced.map((file) => ({ ...removalOf(file), movedFrom: rowIds.numberOf(file) }));
    const change = { table, operation: 'COMPACT', readVersion: snapshot.version, added, removed };
    await committer.commit([change], execution, unlessOvertaken(table, snapshot.version, [ANNOUNCEMENT]));
    this.#merged.inc(replaced.length);
    return added;
  }
}
