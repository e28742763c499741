/** Runs the plans that merge one load into its table. */

import { PayloadReader, payloadsOf } from '../../../common/mysql/payload.ts';
import type { Value } from '../../../common/types.ts';
import type { Upsert, UpsertResult } from '../../catalog/change.ts';
import { type Deletion, settled } from '../../catalog/change.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf, sequenceOf } from '../../catalog/table-key.ts';
import { withPresentTypes } from '../../catalog/widening.ts';
import type { MayPass, Split, SplitSet } from '../../planner/splits.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Dispatcher } from '../../query/run-plan.ts';
import { allRowsOf, groupsOf, withDeletes, withoutDeletes } from '../../sql/deletes.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import type { Execution } from '../../state/session/execution.ts';
import { withholdFigures } from '../row-policy.ts';
import type { RowWriter } from '../write-rows.ts';
import { nearFiles, nearKeys } from './candidates.ts';
import { folded } from './fold.ts';
import { HAD_ROW, hasMarkers, MARKER, withoutHiddenStats } from './hidden-columns.ts';
import { KeyPlan, ROW, type Rows, splitsIn } from './key-plan.ts';
import { superseded } from './supersede.ts';

/** A load with few keys between wide bounds has them listed, which costs about as much as scanning a few row groups. */
const MAX_LISTED_KEYS = 8192;
const MIN_SPLITS_TO_LIST_KEYS = 16;
/** With more, nearly every row group holds one, unless they lie close together. That is worth a try only among many. */
const listedKeysPerSplit = (splits: number): number => (splits < 256 ? 2 : 16);

export interface Runners {
  writer: RowWriter;
  dispatcher: Dispatcher;
}

/** Rows of a table that a load has yet to meet. */
export interface Others {
  rows: SplitSet;
  tombstones: readonly DataFile[];
  /** The rows of other files are left out. */
  isWanted(file: DataFile): boolean;
  /** Given if they are those of temporary partitions. */
  partitions?: PartitionNames;
}

/** Those of them that may have its keys. */
interface Near {
  rows: SplitSet | undefined;
  tombstones: SplitSet | undefined;
  partitions?: PartitionNames;
}

/** What a load was merged into, as that is now. */
export interface Basis {
  /** The rows that it replaced and that are still there, and their files. */
  left: readonly Deletion[];
  files: ReadonlyMap<string, DataFile>;
  hasLostRows: boolean;
}

const partsOf = ({ rows, tombstones }: Near): SplitSet[] => [rows, tombstones].filter((part) => part !== undefined);

/** A file in which only these rows are live. */
function onlyRows(file: DataFile, { rowGroups }: Deletion): DataFile {
  const others = { ...allRowsOf(file) };
  for (const [group, rows] of groupsOf(rowGroups)) others[group] = others[group]?.minus(rows) ?? rows;
  return withDeletes(withoutDeletes(file), others);
}

export class UpsertRun {
  readonly #table: Table;
  /** With bounds in the columns' present types. */
  readonly #upsert: Upsert;
  readonly #files: readonly DataFile[];
  readonly #runners: Runners;
  readonly #execution: Execution;
  readonly #staged: SplitSet;
  readonly #keys: TableColumn[];
  /** What its plans have in common. */
  readonly #traits: { staged: SplitSet; hasMarkers: boolean; rank: TableColumn | undefined };

  constructor(table: Table, upsert: Upsert, runners: Runners, execution: Execution) {
    withholdFigures(table, execution);
    this.#table = table;
    this.#upsert = { ...upsert, staged: upsert.staged.map((file) => withPresentTypes(file, table.columns)) };
    this.#files = upsert.staged;
    this.#runners = runners;
    this.#execution = execution;
    this.#staged = splitsIn(this.#upsert.staged);
    this.#keys = keyColumnsOf(table);
    const rank = sequenceOf(table) ?? table.columns.find(({ fieldId }) => fieldId === upsert.rules.condition);
    this.#traits = { staged: this.#staged, hasMarkers: hasMarkers(upsert.staged), rank };
  }

  async merge(others: Others): Promise<UpsertResult> {
    const near = await this.#near(others);
    if (this.#folds) return this.#fold(this.#plan(), near);
    const plan = this.#plan();
    const deleted = await this.#find(plan, superseded(plan, { ...this.#traits, others: partsOf(near) }));
    return this.#withTombstones(this.#files, deleted, near);
  }

  /** Brings an earlier result up to date with the rows that have come since. */
  async repair(added: readonly DataFile[], basis: Basis, newcomers: Others): Promise<UpsertResult> {
    const near = await this.#near(newcomers);
    const more = this.#folds ? await this.#foldAgain(added, basis, near) : await this.#supersedeAgain(added, near);
    return this.#settled([...added, ...more.added], [...basis.left, ...more.deleted]);
  }

  /** Whether any of them has one of the load's keys. */
  async meets(others: Others): Promise<boolean> {
    const plan = this.#plan();
    const parts = partsOf(await this.#near(others)).map((part) =>
      plan.matching(plan.scan(part), plan.scan(this.#staged)),
    );
    return parts.length > 0 && (await this.#find(plan, plan.union([ROW], parts))).length > 0;
  }

  get #folds(): boolean {
    return this.#table.key?.model === 'AGGREGATE' || this.#upsert.rules.partial !== undefined;
  }

  #splitsOfOwn(files: readonly DataFile[]): SplitSet {
    return splitsIn(files.map((file) => withPresentTypes(file, this.#table.columns)));
  }

  #plan(): KeyPlan {
    return new KeyPlan(this.#table, this.#upsert.staged);
  }

  async #near({ rows, tombstones, isWanted, partitions }: Others): Promise<Near> {
    const narrowed = (near: Near, mayPass: MayPass): Near => {
      const [rows, tombstones] = [near.rows, near.tombstones].map((part) => part?.filter(mayPass));
      return {
        rows: rows?.count ? rows : undefined,
        tombstones: tombstones?.count ? tombstones : undefined,
        partitions,
      };
    };
    const mayHold = nearFiles(this.#keys, this.#upsert.staged);
    const all = { rows, tombstones: splitsIn(tombstones) };
    const near = narrowed(all, (group) => (!('file' in group) || isWanted((group as Split).file)) && mayHold(group));
    const splits = partsOf(near).reduce((sum, { count }) => sum + count, 0);
    const rowCount = partsOf(near).reduce((sum, part) => sum + part.rowCount, 0);
    const keyCount = this.#staged.rowCount;
    const isWorthListing =
      Math.min(splits, rowCount / 2 ** 16) >= MIN_SPLITS_TO_LIST_KEYS &&
      keyCount > 1 &&
      keyCount <= Math.min(MAX_LISTED_KEYS, splits * listedKeysPerSplit(splits));
    return isWorthListing ? narrowed(near, nearKeys(this.#keys, await this.#listKeys())) : near;
  }

  async #listKeys(): Promise<Value[][]> {
    const plan = this.#plan();
    const rows = plan.scan(this.#staged);
    const items = this.#keys.map((key) => plan.ids.compute(key.name, rows.get(key)));
    const root = { kind: 'project' as const, input: rows.root, items };
    const query = { root, outputs: items.map(({ column }) => column), nextColumnId: plan.ids.next };
    const planned = await planBoundQuery(query, this.#execution);
    const keys: Value[][] = [];
    await this.#runners.dispatcher.runPlan(planned, this.#execution, { output: 'MYSQL_TEXT' }, (reply) => {
      for (const payload of reply.rows ? payloadsOf(reply.rows.data) : []) {
        const reader = new PayloadReader(payload);
        const cells = this.#keys.map(({ type }) => [reader.cell(), type] as const);
        keys.push(
          cells.map(([cell, type]) => (cell && type.kind !== 'BINARY' ? valueFromText(`${cell}`, type) : cell)),
        );
      }
    });
    return keys;
  }

  async #find(plan: KeyPlan, rows: Rows | undefined): Promise<readonly Deletion[]> {
    if (!rows) return [];
    const deletes = { rowIds: plan.rowIds, rowId: rows.get(ROW) };
    const found = { root: rows.root, nextColumnId: plan.ids.next, deletes };
    return plan.onlyLive((await this.#runners.writer.deleteRows(this.#table, found, this.#execution)).deleted);
  }

  async #supersedeAgain(added: readonly DataFile[], near: Near): Promise<UpsertResult> {
    const plan = this.#plan();
    const losers = superseded(plan, { ...this.#traits, others: partsOf(near), survivors: this.#splitsOfOwn(added) });
    // A marker may be found again in a file that had no other rows.
    const isGone = ({ key }: Deletion): boolean =>
      this.#upsert.staged.some((file) => file.key === key) && !added.some((file) => file.key === key);
    return { added: [], deleted: (await this.#find(plan, losers)).filter((deletion) => !isGone(deletion)) };
  }

  async #fold(plan: KeyPlan, near: Near, onlyKeys?: Rows): Promise<UpsertResult> {
    const folding = { ...this.#traits, ...near, rules: this.#upsert.rules, onlyKeys };
    const { rowId, stored, ...rows } = folded(plan, folding, expressionContext(this.#execution));
    const { files, deleted } = await this.#runners.writer.writeRows(
      { ...this.#table, columns: [...rows.values.keys()] },
      {
        ...rows,
        nextColumnId: plan.ids.next,
        isMerged: true,
        wereChecked: true,
        regenerates: this.#upsert.rules.partial !== undefined,
        partitions: near.partitions,
        deletes: { rowIds: plan.rowIds, rowId, stored },
      },
      this.#execution,
    );
    return this.#withTombstones(files, deleted, near);
  }

  /** Only for the keys that someone has written, or whose row has gone. */
  async #foldAgain(added: readonly DataFile[], basis: Basis, near: Near): Promise<UpsertResult> {
    const nothing = { added: [], deleted: [] };
    if (partsOf(near).length === 0 && !basis.hasLostRows) return nothing;
    const own = this.#splitsOfOwn(added);
    const left = splitsIn(basis.left.map((rows) => onlyRows(basis.files.get(rows.key) as DataFile, rows)));
    const changedKeys = (plan: KeyPlan): Rows => {
      const parts = partsOf(near).map((part) => plan.scan(part));
      if (basis.hasLostRows) {
        const rows = plan.scan(own, [HAD_ROW]);
        parts.push(plan.matching(rows.where(rows.get(HAD_ROW)), plan.scan(left), 'anti'));
      }
      return plan.union(plan.keys, parts);
    };
    const [first, second] = [this.#plan(), this.#plan()];
    const outdated = await this.#find(first, first.matching(first.scan(own), changedKeys(first)));
    if (outdated.length === 0 && !this.#traits.hasMarkers) return nothing;
    const again = await this.#fold(second, near, changedKeys(second));
    return { added: again.added, deleted: [...outdated, ...again.deleted] };
  }

  /** The markers that are left in these new files move to files of their own, which no query reads. */
  async #withTombstones(
    files: readonly DataFile[],
    deleted: readonly Deletion[],
    { partitions }: Near,
  ): Promise<UpsertResult> {
    const result = this.#settled(files.map(withoutHiddenStats), deleted);
    const marked = result.added.filter(({ key }) => hasMarkers(files.filter((file) => file.key === key)));
    if (!sequenceOf(this.#table) || marked.length === 0) return result;
    const plan = this.#plan();
    const { columns } = this.#table;
    const all = plan.scan(this.#splitsOfOwn(marked), [
      ...columns.filter((column) => !plan.keys.includes(column)),
      MARKER,
    ]);
    const markers = all.where(all.get(MARKER));
    const written = await this.#runners.writer.writeRows(
      this.#table,
      {
        root: markers.root,
        nextColumnId: plan.ids.next,
        values: new Map(columns.map((column) => [column, markers.get(column)])),
        isMerged: true,
        wereChecked: true,
        partitions,
        deletes: { rowIds: plan.rowIds, rowId: markers.get(ROW) },
      },
      this.#execution,
    );
    const tombstones = written.files.map((file) => ({ ...file, holdsTombstones: true }));
    return this.#settled([...result.added, ...tombstones], [...result.deleted, ...written.deleted]);
  }

  #settled(files: readonly DataFile[], deletions: readonly Deletion[]): UpsertResult {
    const { added = [], deleted = [] } = settled({
      table: this.#table,
      operation: '',
      added: files,
      deleted: deletions,
    });
    return { added, deleted };
  }
}
