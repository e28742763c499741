import { MAX_STRING_BYTES } from '../../common/limits.ts';
import { ownTurn } from '../../common/take-turns.ts';
import { descendantsOf, fromLiteral, storedAs, toLiteral } from '../../common/types.ts';
import { BACKGROUND_GROUP } from '../../common/workload/model.ts';
import { TableSink, type WriteProgress, type WrittenFile } from '../../generated/load.ts';
import type { Deletion, UpsertRules } from '../catalog/change.ts';
import { type KeyFilter, rememberKeyFilters } from '../catalog/key-filters.ts';
import type { Layout } from '../catalog/partitions/layout.ts';
import { holdsJson, type Table, type TableColumn } from '../catalog/table.ts';
import { keyColumnsOf } from '../catalog/table-key.ts';
import type { QueryPlan } from '../planner/plan.ts';
import { expressionContext } from '../query/expression-context.ts';
import { planBoundQuery } from '../query/plan-bound-query.ts';
import type { Dispatcher } from '../query/run-plan.ts';
import { countOf } from '../sql/deletes.ts';
import type { PartitionNames } from '../sql/partition-names.ts';
import type { BoundQuery, Scalar } from '../sql/relation.ts';
import type { DataFile, RowGroup } from '../sql/table-source.ts';
import { columnRef, outputColumns } from '../sql/tree.ts';
import { jsonText } from '../sql/typing/json-value.ts';
import { hasDate } from '../sql/typing/kinds.ts';
import { valueFromText } from '../sql/typing/text-value.ts';
import { zonePeriods } from '../sql/typing/zone-periods.ts';
import type { Admission } from '../state/admission/admission.ts';
import { chooseComputeGroup } from '../state/session/compute-group.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Shared } from '../state/shared.ts';
import { assignable, defaultOf, requireColumn } from './assignment.ts';
import { autoIncrementOf } from './auto-increment.ts';
import { completedRows, completesRows } from './complete-rows.ts';
import { type Merging, mergingOf, staging } from './keys/staging.ts';
import { PartitionTarget } from './partition-target.ts';
import { deletionsOf, extrasOf, type RowDeletes, sinkDeletes } from './row-deletes.ts';
import { requireMergedColumns, requireSafeMerge, withholdFigures } from './row-policy.ts';
import type { Writes } from './writes.ts';

/** The last of a key's, which tell rows apart best. */
const MAX_FILTERED_COLUMNS = 3;

/** Rows on their way to a table. The scalars read the output of `root`. */
export interface RowsToWrite extends Pick<BoundQuery, 'root' | 'nextColumnId'> {
  /** A column that is not here gets its default. */
  values: ReadonlyMap<TableColumn, Scalar>;
  /** Defaults that differ from row to row. */
  defaults?: ReadonlyMap<TableColumn, Scalar>;
  /** As TableSink describes them. */
  selected?: Scalar;
  origin?: Scalar;
  defect?: Scalar;
  moved?: Scalar;
  deletes?: RowDeletes;
  /** It writes no files. */
  onlyDeletes?: boolean;
  originNames?: string[];
  badRows?: TableSink['badRows'];
  partStarts?: number[];
  /** For a key table. Without it, the rules are those of INSERT. */
  merging?: Merging;
  /** Each row has a key of its own, and the same write deletes the row that had it. */
  isMerged?: boolean;
  /** The values of generated columns are those of the rows before they were changed. */
  regenerates?: boolean;
  /** They come from rows that have passed their writer's row policies. */
  wereChecked?: boolean;
  /** They are about to be read. */
  cached?: readonly TableColumn[];
  /** Rows of other partitions are bad. */
  partitions?: PartitionNames | null;
  /** The table's partitions, if the commit of these rows also changes them. */
  newLayout?: Layout;
  /** For compaction: on one thread, and at the lowest priority unless its statement has a workload group already. */
  inBackground?: boolean;
}

export type RowCounts = Pick<WriteProgress, 'totalRows' | 'badRows' | 'unselectedRows' | 'badRowMessages'> &
  Partial<Pick<WriteProgress, 'firstId'>>;

/** Files that have been uploaded and not yet committed. */
export interface Written {
  files: DataFile[];
  /** Present if the files have yet to be merged into a key table. */
  upsert?: UpsertRules;
  deleted: Deletion[];
  deletedRows: number;
  talliedRows: number;
  loadedRows: number;
  totalRows: number;
  badRows: number;
  unselectedRows: number;
  /** Of text files. */
  readBytes: number;
  badRowMessages: string[];
  /** Of those that an AUTO_INCREMENT column was given, in decimal digits. */
  firstId?: string;
  /** For each of `partStarts`. */
  parts?: RowCounts[];
}

export function nothingWritten(): Written {
  return {
    files: [],
    deleted: [],
    deletedRows: 0,
    talliedRows: 0,
    loadedRows: 0,
    totalRows: 0,
    badRows: 0,
    unselectedRows: 0,
    readBytes: 0,
    badRowMessages: [],
  };
}

export function rowCountOf(files: readonly DataFile[]): number {
  return files.reduce((sum, file) => file.rowGroups.reduce((rows, group) => rows + group.rowCount, sum), 0);
}

/** The query's columns go to `columns`, by position. */
export function rowsOfQuery(
  { root, nextColumnId }: Omit<BoundQuery, 'outputs'>,
  columns: readonly TableColumn[],
): RowsToWrite {
  const given = outputColumns(root).map(columnRef);
  return { root, nextColumnId, values: new Map(columns.map((column, index) => [column, given[index] as Scalar])) };
}

function toDataFile(table: Table, { key, sizeBytes, rowGroups }: WrittenFile): DataFile {
  const toRowGroup = ({ rowCount, columns }: WrittenFile['rowGroups'][number]): RowGroup => {
    const stats = columns.map(({ min = {}, max = {}, nullCount, sketch }, index) => {
      const { fieldId, type } = table.columns[index] as TableColumn;
      return [fieldId, { min: fromLiteral(min, type), max: fromLiteral(max, type), nullCount, sketch }];
    });
    return { rowCount, stats: Object.fromEntries(stats) };
  };
  return { key, sizeBytes, version: '', edition: table.edition, rowGroups: rowGroups.map(toRowGroup) };
}

function keyFiltersOf({ columns: all }: Table, { rowGroups }: WrittenFile): KeyFilter[] {
  return rowGroups.flatMap(({ columns }, rowGroup) =>
    columns.flatMap(({ filter }, index) => {
      const { fieldId } = all[index] as TableColumn;
      return filter.length > 0 ? { rowGroup, fieldId, words: new Int32Array(new Uint8Array(filter).buffer) } : [];
    }),
  );
}

/** Zero unless it is an INSERT of constants. */
function rowsOfValues({ sources }: QueryPlan): number {
  return rowCountOf(sources.flatMap(({ external, files }) => (external?.text?.values ? files : [])));
}

function completed(table: Table, rows: RowsToWrite, execution: Execution): RowsToWrite {
  if (rows.onlyDeletes || rows.inBackground) return rows;
  const { access } = execution;
  const isChecked = !rows.wereChecked && !table.materialized && access.isRestricted(table);
  if (!isChecked && !completesRows(table)) return rows;
  withholdFigures(table, execution);
  const restriction = isChecked ? access.restrictionOn(table) : undefined;
  const merging = table.key && !rows.isMerged ? mergingOf(table, rows, execution.variables) : undefined;
  if (restriction && merging) requireSafeMerge(table, restriction, merging);
  if (merging && access.hasOnlyColumns(table.database, table.name)) requireMergedColumns(table, access, merging);
  return { ...rows, ...completedRows(table, { ...rows, merging, restriction }, expressionContext(execution)) };
}

interface Uses extends Pick<Shared, 'cluster' | 'tableFiles' | 'frontendAddress'> {
  admission: Admission;
  dispatcher: Dispatcher;
  writes: Writes;
}

/** Every kind of load, and every rewrite of a table's files, writes its rows through this. */
export class RowWriter {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** Writes files on a BE of the session's group. `written` grows as they are uploaded. The caller commits them. */
  async writeRows(
    table: Table,
    given: RowsToWrite,
    execution: Execution,
    written: Written = nothingWritten(),
  ): Promise<Written> {
    const rows = completed(table, given, execution);
    if (table.key && !(rows.isMerged || rows.onlyDeletes || rows.inBackground)) {
      const { layout, rules, ...staged } = staging(table, rows, execution);
      written.upsert = rules;
      return this.#write(layout, { ...rows, ...staged }, execution, written);
    }
    return this.#write(table, { cached: keyColumnsOf(table), ...rows }, execution, written);
  }

  /** The sink that `writeRows` would use. It throws what that would before any row was read. */
  async sinkOf(table: Table, given: RowsToWrite, execution: Execution): Promise<TableSink> {
    const rows = completed(table, given, execution);
    const staged = table.key && staging(table, rows, execution);
    return (await this.#prepare(staged?.layout ?? table, { ...rows, ...staged }, execution)).sink;
  }

  deleteRows(
    table: Table,
    rows: Pick<RowsToWrite, 'root' | 'nextColumnId' | 'deletes'>,
    execution: Execution,
  ): Promise<Written> {
    return this.writeRows(table, { ...rows, values: new Map(), onlyDeletes: true }, execution);
  }

  async #write(table: Table, rows: RowsToWrite, execution: Execution, written: Written): Promise<Written> {
    execution.activity.databases.add(table.database);
    const isUpkeep = rows.inBackground && !execution.activity.placement;
    // Planning, registering a file and the caller's commit each take the event loop for a millisecond or two.
    const pause = async (): Promise<void> => (isUpkeep ? ownTurn() : this.#uses.admission.giveWay(execution));
    await pause();
    const { plan, target, sink } = await this.#prepare(table, rows, execution);
    const group = isUpkeep ? { workloadGroup: BACKGROUND_GROUP } : {};
    const numbered = sink.idColumn === undefined ? undefined : table.columns[sink.idColumn];
    const ids = numbered && this.#uses.writes.autoIncrements.supply(table, numbered, rowsOfValues(plan));
    await this.#uses.writes.during(
      { table, group: chooseComputeGroup(this.#uses.cluster, execution), pause, ids },
      async (writeId) => {
        await pause();
        const delivery = { sink: { ...sink, writeId }, ...group };
        await this.#uses.dispatcher.runPlan(plan, execution, delivery, ({ written: progress }) => {
          if (!progress) return;
          const files = progress.file
            ? [{ ...toDataFile(table, progress.file), ...target.partitionOf(progress.file) }]
            : [];
          if (progress.file) rememberKeyFilters(progress.file.key, keyFiltersOf(table, progress.file));
          if (progress.file?.contents) {
            const computeGroupId = chooseComputeGroup(this.#uses.cluster, execution).id;
            execution.inline?.files.set(progress.file.key, { contents: progress.file.contents, computeGroupId });
          }
          written.files.push(...files);
          written.loadedRows += rowCountOf(files);
          for (const deletion of rows.deletes && progress.deleted
            ? deletionsOf(progress.deleted, rows.deletes.rowIds)
            : []) {
            written.deleted.push(deletion);
            written.deletedRows += countOf(deletion.rowGroups);
          }
          written.talliedRows += progress.deleted?.tally ?? 0;
          written.totalRows += progress.totalRows;
          written.readBytes += progress.readBytes;
          written.badRows += progress.badRows;
          written.unselectedRows += progress.unselectedRows;
          written.badRowMessages.push(...progress.badRowMessages);
          written.firstId ||= progress.firstId;
          if (progress.parts.length > 0) written.parts = progress.parts;
        });
      },
    );
    ids?.settle(written.files);
    await pause();
    execution.signal.throwIfAborted();
    if (!rows.inBackground)
      this.#uses.writes.recent.set(table.id, {
        atMs: Date.now(),
        group: chooseComputeGroup(this.#uses.cluster, execution),
      });
    return written;
  }

  async #prepare(table: Table, rows: RowsToWrite, execution: Execution) {
    const plan = await this.#planWrite(table, rows, execution);
    const choice = { partitions: rows.partitions, isRewrite: rows.inBackground || rows.isMerged };
    const target = new PartitionTarget(table, rows.newLayout ?? (await this.#uses.tableFiles.layout(table)), choice);
    const sink = { ...this.#sinkFor(table, rows, plan, execution), ...(!rows.onlyDeletes && target.sink) };
    return { plan, target, sink };
  }

  async #planWrite(table: Table, rows: RowsToWrite, execution: Execution): Promise<QueryPlan> {
    const expressions = expressionContext(execution);
    const stored = (rows.onlyDeletes ? [] : table.columns).map((column) => {
      const value = rows.values.get(column) ?? rows.defaults?.get(column) ?? defaultOf(column, expressions);
      return assignable(holdsJson(column) ? jsonText(value) : value, column.type);
    });
    const extras = [rows.selected, rows.origin, rows.defect, rows.moved, ...extrasOf(rows.deletes)].filter(
      (extra) => extra !== undefined,
    );
    const items = [...stored, ...extras].map((value, index) => ({
      column: { id: rows.nextColumnId + index, name: table.columns[index]?.name ?? '', type: value.type },
      value,
    }));
    const query: BoundQuery = {
      root: { kind: 'project', input: rows.root, items },
      outputs: items.map((item) => item.column),
      nextColumnId: rows.nextColumnId + items.length,
    };
    const plan = await planBoundQuery(query, execution);
    // An origin counts the files of one fragment.
    return rows.origin || rows.inBackground
      ? { ...plan, options: { ...plan.options, minDividedRows: Number.POSITIVE_INFINITY } }
      : plan;
  }

  #sinkFor(table: Table, rows: RowsToWrite, plan: QueryPlan, execution: Execution): TableSink {
    const positionOf = (name: string): number => table.columns.indexOf(requireColumn(table, name));
    let nextPosition = rows.onlyDeletes ? 0 : table.columns.length;
    const extra = (value?: Scalar): number | undefined => value && nextPosition++;
    const coordinatorAddress = this.#uses.frontendAddress;
    const deletes = () => rows.deletes && sinkDeletes(rows.deletes, extra);
    if (rows.onlyDeletes) return TableSink.create({ coordinatorAddress, deletes: deletes() });
    const numbered = rows.inBackground ? undefined : autoIncrementOf(table);
    const readsTimes = table.columns.some(
      ({ type }, index) => [type, ...descendantsOf(type)].some(hasDate) && plan.outputs[index]?.type.kind === 'STRING',
    );
    return TableSink.create({
      coordinatorAddress,
      columns: table.columns.map((column) => ({
        ...column,
        type: storedAs(column.type),
        nullable: column.nullable || column === numbered,
        maxBytes: column.maxBytes ?? MAX_STRING_BYTES,
        missing: column.missing === undefined ? undefined : toLiteral(valueFromText(column.missing, column.type)),
        holdsJson: holdsJson(column),
      })),
      sortColumns: table.keyColumns.map(positionOf),
      cachedColumns: table.columns.flatMap((column, position) => (rows.cached?.includes(column) ? position : [])),
      filteredColumns: keyColumnsOf(table)
        .slice(-MAX_FILTERED_COLUMNS)
        .map(({ name }) => positionOf(name)),
      idColumn: numbered && table.columns.indexOf(numbered),
      selectedColumn: extra(rows.selected),
      originColumn: extra(rows.origin),
      defectColumn: extra(rows.defect),
      movedColumn: extra(rows.moved),
      deletes: deletes(),
      originNames: rows.originNames,
      badRows: rows.badRows,
      partStarts: rows.partStarts,
      inline: execution.inline && { tableId: table.id, maxBytes: execution.inline.maxBytes },
      disableFileCache: execution.variables.get('disable_file_cache'),
      singleThreaded: rows.inBackground,
      blankIsNull: plan.sources.some(({ external }) => external?.text && !external.text.values),
      timeZone: readsTimes ? zonePeriods(execution.variables.get('time_zone')) : [],
    });
  }
}
