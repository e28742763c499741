/** A plan that has been made once, and is run for other values of its open literals and on later snapshots. */
import type { LiveBackend } from '../../common/cluster-view.ts';
import { encoded } from '../../common/rpc/batches.ts';
import { toLiteral, type Value } from '../../common/types.ts';
import { Part } from '../../generated/backend.ts';
import type { Fragment, FragmentStats } from '../../generated/fragment.ts';
import type { TableColumn } from '../../generated/table.ts';
import type { Output, Relation } from '../sql/relation.ts';
import type { SourceColumn, TableSource } from '../sql/table-source.ts';
import { mapScalars } from '../sql/tree.ts';
import { type FragmentHeader, fragmentOf, tableInput, type WrittenPlan, writePlan } from './fragments.ts';
import { newDeletes } from './named-deletes.ts';
import type { PlanOptions, QueryPlan } from './plan.ts';
import { allNodesOf, bottomUp } from './relations.ts';
import { withValues } from './scalars.ts';
import { mapParts } from './shared-tables.ts';
import { type SplitSet, splitsOf, type TableReference, unopenedIn } from './splits.ts';
import { tableColumn } from './table-input.ts';

/** Bounds speed up work on many rows. On this few they cost more to merge, send and read than they save. */
const FEW_ROWS = 16_384;
/** Joins are planned again for a table that has twice or half the rows, give or take this many. */
const SLACK_ROWS = 2048;
const COLUMN_BYTES = 8;

const PLAIN: ReadonlySet<Relation['kind']> = new Set(['scan', 'filter', 'barrier', 'project', 'sort', 'limit']);

/** Whether row counts and statistics had a say in it, beyond the choice of splits. */
function restsOnStatistics(root: Relation): boolean {
  const [only, another] = allNodesOf(root).filter(({ kind }) => !PLAIN.has(kind));
  return another !== undefined || (only !== undefined && (only.kind !== 'aggregate' || Boolean(only.groupingSets)));
}

const areNear = (left: number, right: number): boolean =>
  Math.max(left, right) <= 2 * Math.min(left, right) + SLACK_ROWS;

interface ReadTable {
  reference: TableReference;
  /** The same, in the snapshot that was last read. */
  latest: TableReference;
  positions: number[];
  /** Those of its columns in which the plan may take it that there is no NULL. */
  neverNull: SourceColumn[];
  bareColumns?: TableColumn[];
  /** The latest, which a BE can keep for as long as the same splits are read. */
  bounded?: { splits: SplitSet; columns: TableColumn[] };
}

export class ReusablePlan {
  readonly plan: QueryPlan;
  readonly #written: WrittenPlan;
  readonly #tables: ReadTable[];
  readonly #restsOnStatistics: boolean;
  /** Undefined until it has run. */
  #mostScannedRows: number | undefined;
  /** Of its last run. */
  cpuMicros = Number.POSITIVE_INFINITY;

  /** Its open literals are not read after this. */
  constructor(plan: QueryPlan) {
    this.plan = plan;
    this.#written = writePlan(plan.root);
    this.#restsOnStatistics = restsOnStatistics(plan.root);
    this.#tables = this.#written.tables.map(({ source, positions }) => {
      const reference = source as TableReference;
      const read = this.#restsOnStatistics ? positions.map((position) => source.columns[position] as SourceColumn) : [];
      const neverNull = read.filter((column) => reference.splits.whole.stats(column)?.nullCount === 0);
      return { reference, latest: reference, positions, neverNull };
    });
  }

  /** Those that its scans read, as the binder gave them. */
  get snapshots(): TableSource[] {
    return this.#tables.map(({ reference }) => reference.snapshot);
  }

  /** About the bytes of its nodes and columns, encoded. */
  measure(): number {
    const { nodes, resultTypes } = this.#written;
    const part = { nodes, resultTypes, columns: [], object: undefined };
    return encoded(Part, part).length + COLUMN_BYTES * this.plan.nextColumnId;
  }

  /** For the execution that made it. */
  first(values: readonly Value[]): ReusedPlan {
    return new ReusedPlan(
      this,
      values,
      this.#tables.map(({ reference }) => reference),
    );
  }

  /** `snapshots` take the places of its own. Undefined if they, or the values, call for another plan. */
  for(values: readonly Value[], snapshots: readonly TableSource[]): ReusedPlan | undefined {
    const sources: TableReference[] = [];
    for (const table of this.#tables) {
      const { reference, neverNull } = table;
      const snapshot = snapshots[sources.length] as TableSource;
      const all = splitsOf(snapshot);
      const splits = reference.choose(all, values);
      if (snapshot.opener && unopenedIn(splits).length > 0) return;
      if (this.#restsOnStatistics) {
        const planned = reference.splits;
        if (!areNear(splits.rowCount, planned.rowCount) || !areNear(all.rowCount, planned.whole.rowCount)) return;
        if (neverNull.some((column) => all.stats(column)?.nullCount !== 0)) return;
      }
      // A plain copy is many times quicker than one that adds fields.
      if (table.latest.snapshot !== snapshot)
        table.latest = { ...snapshot, columns: reference.columns, splits, snapshot, choose: reference.choose };
      const source = { ...table.latest };
      source.splits = splits;
      sources.push(source);
    }
    return new ReusedPlan(this, values, sources);
  }

  noteUsage({ scannedRows, cpuMicros }: FragmentStats): void {
    this.#mostScannedRows = Math.max(scannedRows, this.#mostScannedRows ?? 0);
    this.cpuMicros = cpuMicros;
  }

  rootFor(values: readonly Value[], sources: readonly TableSource[]): Relation {
    const current = new Map<TableSource, TableSource | undefined>(
      this.#tables.map(({ reference }, at) => [reference, sources[at]]),
    );
    const update = (node: Relation): Relation =>
      node.kind === 'scan'
        ? { ...node, source: current.get(node.source) as TableSource }
        : mapScalars(node, (scalar) => withValues(scalar, values));
    const isSame = values.length === 0 && sources.length === 0;
    return isSame ? this.plan.root : mapParts(this.plan.root, (part) => bottomUp(part, update));
  }

  fragmentFor(values: readonly Value[], sources: readonly TableReference[], header: FragmentHeader): Fragment {
    const tables = this.#tables.map((table, at) => {
      const source = sources[at] as TableReference;
      return tableInput(source, this.#columnsOf(table, source), source.splits.splits, header);
    });
    const fragment = fragmentOf(this.#written, tables, header);
    fragment.parameters = values.map(toLiteral);
    return fragment;
  }

  #columnsOf(table: ReadTable, source: TableReference): TableColumn[] {
    if (this.#mostScannedRows !== undefined && this.#mostScannedRows <= FEW_ROWS) {
      table.bareColumns ??= table.positions.map((position) => tableColumn(source, position, false));
      return table.bareColumns;
    }
    if (table.bounded?.splits !== source.splits) {
      const columns = table.positions.map((position) => tableColumn(source, position));
      table.bounded = { splits: source.splits, columns };
    }
    return table.bounded.columns;
  }
}

/** One execution's. Its tree is made only for those who ask, as to divide it between BEs. */
export class ReusedPlan implements QueryPlan {
  readonly sources: TableReference[];
  readonly outputs: Output[];
  readonly options: PlanOptions;
  readonly nextColumnId: number;
  readonly #reusable: ReusablePlan;
  readonly #values: readonly Value[];
  #root: Relation | undefined;

  constructor(reusable: ReusablePlan, values: readonly Value[], sources: TableReference[]) {
    ({ outputs: this.outputs, options: this.options, nextColumnId: this.nextColumnId } = reusable.plan);
    this.sources = sources;
    this.#reusable = reusable;
    this.#values = values;
  }

  get root(): Relation {
    this.#root ??= this.#reusable.rootFor(this.#values, this.sources);
    return this.#root;
  }

  /** For one BE that runs all of it. */
  wholeFragment(header: FragmentHeader, backend: LiveBackend): Fragment {
    const fragment = this.#reusable.fragmentFor(this.#values, this.sources, header);
    fragment.offeredDeletes = newDeletes(this.sources, backend);
    return fragment;
  }

  /** What the last execution of the same plan used. */
  get likelyCpuMicros(): number {
    return this.#reusable.cpuMicros;
  }

  noteUsage(usage: FragmentStats): void {
    this.#reusable.noteUsage(usage);
  }
}
