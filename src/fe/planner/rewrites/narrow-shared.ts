/** Leaves each shared table only the rows and columns that some reader wants. */
import { groupBy } from '../../../common/lists.ts';
import type { Column, Relation, Scalar, SharedTable } from '../../sql/relation.ts';
import { ScalarMap } from '../../sql/scalar-map.ts';
import { columnRef, columnsRead, outputColumns } from '../../sql/tree.ts';
import {
  type ColumnIds,
  filterBy,
  nodesOf,
  projectColumns,
  type RelationOf,
  sharedTablesOf,
  withSomeColumn,
} from '../relations.ts';
import { combine, isPure } from '../scalars.ts';
import { mapReaders, mapTable, mapTableInTurns } from '../shared-tables.ts';
import { type Effort, totalWeight } from './effort.ts';
import { inline } from './inline.ts';
import { conjunctsOf } from './predicates.ts';

interface Demand {
  reader: RelationOf<'shared'>;
  conjuncts: Scalar[];
}

/** The OR of the readers' filters, and what that asks of each single column, which can sink further than the whole. */
function wantedRows(demands: Demand[], columns: Column[], effort: Effort): Scalar[] {
  if (demands.some(({ conjuncts }) => conjuncts.length === 0)) return [];
  if (!effort.mayCopy(totalWeight(demands.flatMap(({ conjuncts }) => conjuncts)), 2)) return [];
  const filters = demands.map(({ reader, conjuncts }) => {
    const own = (at: number): Scalar => columnRef(columns[reader.positions[at] as number] as Column);
    const renames = new Map(reader.columns.map(({ id }, at) => [id, own(at)]));
    return conjuncts.map((conjunct) => inline(conjunct, renames));
  });
  const anyOf = (branches: Scalar[][]): Scalar => {
    const seen = new ScalarMap<Scalar>();
    return combine('OR', [...new Set(branches.map((branch) => seen.obtain(branch, () => combine('AND', branch))))]);
  };
  const byColumns = filters.map((filter) => groupBy(filter, (conjunct) => [...columnsRead(conjunct)].join()));
  const implied = [...(byColumns[0]?.keys() ?? [])]
    .filter((read) => byColumns.every((groups) => groups.has(read)))
    .map((read) => anyOf(byColumns.map((groups) => groups.get(read) as Scalar[])));
  return implied.length === 1 && byColumns.every(({ size }) => size === 1) ? implied : [...implied, anyOf(filters)];
}

/** `narrow` sinks one part's filters and drops its unused columns. It runs on each, after those that read it. */
export async function narrowParts(
  root: Relation,
  narrow: (part: Relation) => Promise<Relation>,
  ids: ColumnIds,
  effort: Effort,
): Promise<Relation> {
  const tables = sharedTablesOf(root);
  if (tables.length === 0) return narrow(root);
  const demands = new Map(tables.map((table) => [table, [] as Demand[]]));
  const narrowAndNote = async (part: Relation): Promise<Relation> => {
    const narrowed = await narrow(part);
    const nodes = nodesOf(narrowed);
    const filters = new Map(nodes.flatMap((node) => (node.kind === 'filter' ? [[node.input, node.predicate]] : [])));
    for (const reader of nodes.filter((node) => node.kind === 'shared')) {
      demands.get(reader.table)?.push({ reader, conjuncts: conjunctsOf(filters.get(reader)).filter(isPure) });
    }
    return narrowed;
  };

  const narrowedRoot = await narrowAndNote(root);
  const narrowed = new Map<SharedTable, { table: SharedTable; places: Map<number, number> }>();
  for (const table of tables.toReversed()) {
    const wanted = demands.get(table) as Demand[];
    if (wanted.length === 0) continue;
    const columns = outputColumns(table.query);
    const kept = [...(table.recursion ? columns.keys() : new Set(wanted.flatMap(({ reader }) => reader.positions)))];
    const rows = filterBy(table.query, table.recursion ? [] : wantedRows(wanted, columns, effort));
    const held = kept.map((position) => columns[position] as Column);
    narrowed.set(table, {
      table: await mapTableInTurns({ ...table, query: withSomeColumn(projectColumns(rows, held), ids) }, narrowAndNote),
      places: new Map(kept.map((position, place) => [position, place])),
    });
  }

  const linked = (part: Relation): Relation =>
    mapReaders(part, (reader) => {
      const { table, places } = narrowed.get(reader.table) as { table: SharedTable; places: Map<number, number> };
      return { ...reader, table, positions: reader.positions.map((position) => places.get(position) as number) };
    });
  for (const entry of [...narrowed.values()].reverse()) entry.table = mapTable(entry.table, linked);
  return linked(narrowedRoot);
}
