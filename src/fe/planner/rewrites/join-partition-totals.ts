import { WINDOW_FUNCTIONS } from '../../sql/functions/window.ts';
import type { Relation, Scalar, WindowCall } from '../../sql/relation.ts';
import { isTable } from '../../sql/table-source.ts';
import { columnRef, outputColumns, replaceScalar } from '../../sql/tree.ts';
import { operator } from '../../sql/typing/build.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { copyOf } from '../copy.ts';
import { rowsOf } from '../joins/estimate.ts';
import { bottomUp, type ColumnIds, isDeterministic, projectColumns, type RelationOf } from '../relations.ts';
import { combine } from '../scalars.ts';
import { splitsOf } from '../splits.ts';
import { pruneColumns } from './prune-columns.ts';

/** Fewer rows are sorted within the cache, about as fast as they are read. */
const MIN_ROWS = 100_000;
/** With fewer, hashing misses the cache as often as sorting does. */
const MIN_ROWS_PER_PARTITION = 16;

function isTotal({ name, frame, orderBy }: WindowCall): boolean {
  const isWhole = [frame.start, frame.end].every(({ side, offset }) => side !== 'current' && !offset);
  return isWhole && orderBy.length === 0 && !WINDOW_FUNCTIONS.some(({ names }) => names.includes(name));
}

function isLargeScan(relation: Relation): boolean {
  if (relation.kind === 'scan') return isTable(relation.source) && splitsOf(relation.source).rowCount >= MIN_ROWS;
  const streams = relation.kind === 'filter' || relation.kind === 'project' || relation.kind === 'barrier';
  return streams && isLargeScan(relation.input);
}

function joinTotals(window: RelationOf<'window'>, ids: ColumnIds): Relation {
  const { input, calls } = window;
  const copy = copyOf(input, ids);
  const copied = outputColumns(copy).map(columnRef);
  const renamed = new Map(outputColumns(input).map(({ id }, index) => [id, copied[index]]));
  const overCopy = (value: Scalar): Scalar =>
    replaceScalar(value, (part) => (part.kind === 'column' ? renamed.get(part.id) : undefined));
  const pairs = (calls[0]?.partitionBy ?? []).map((own) => ({ own, key: ids.compute('partition', overCopy(own)) }));
  const totals: Relation = {
    kind: 'aggregate',
    input: copy,
    keys: pairs.map(({ key }) => key),
    calls: calls.map(({ column, name, args, distinct }) => ({
      column,
      name,
      args: args.map(overCopy),
      distinct,
      orderBy: [],
    })),
  };
  if (rowsOf(totals) * MIN_ROWS_PER_PARTITION > rowsOf(input)) return window;
  const equalities = pairs.map(({ own, key }) => operator('NULL_SAFE_EQUAL', BOOLEAN, own, columnRef(key.column)));
  const condition = equalities.length > 0 ? combine('AND', equalities) : undefined;
  const join: Relation = { kind: 'join', type: 'inner', left: input, right: totals, condition };
  return pruneColumns(projectColumns(join, outputColumns(window)));
}

/** Aggregates over whole partitions of a table hold and sort no rows: it is read twice, to group it and to join it. */
export function joinPartitionTotals(root: Relation, ids: ColumnIds): Relation {
  return bottomUp(root, (node) =>
    node.kind === 'window' && node.calls.every(isTotal) && isLargeScan(node.input) && isDeterministic(node.input)
      ? joinTotals(node, ids)
      : node,
  );
}
