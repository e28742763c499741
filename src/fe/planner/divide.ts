/** Divides a query between BEs: each runs the lower part over its share of one table, and one of them merges. */
import type { Relation } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { mapInputs, outputColumns } from '../sql/tree.ts';
import {
  type ColumnIds,
  isDeterministic,
  nodesOf,
  projectColumns,
  type RelationOf,
  scansOf,
  unionAll,
  withSomeColumn,
} from './relations.ts';
import { isPure } from './scalars.ts';
import { mapParts } from './shared-tables.ts';
import { splitsOf } from './splits.ts';
import { hasTwoLevelForm, twoLevels } from './two-level-aggregate.ts';

export interface DividedQuery {
  /** The table reference whose splits are shared out. Every BE reads the other tables whole. */
  divided: TableSource;
  /** Includes the root BE's own share. Its `exchange` nodes have the other BEs' rows. */
  root: Relation;
  /** What the other BEs send, for each exchange. */
  senders: Relation[];
  /** Whether the one sender gives a part of the result itself. */
  isSpread?: boolean;
}

/** A smaller table than these seldom holds enough of the work to be worth dividing. */
const MAX_CANDIDATES = 4;

/** Whether its rows are those that it gives for each part of `source`, put together. */
function isDivisible(relation: Relation, source: TableSource): boolean {
  if (relation.kind === 'scan') return relation.source === source;
  if (relation.kind === 'filter' || relation.kind === 'barrier' || relation.kind === 'project') {
    return isDivisible(relation.input, source);
  }
  if (relation.kind === 'unnest') return isDivisible(relation.input, source);
  if (relation.kind !== 'join' || relation.type === 'full') return false;
  const { type, left, right } = relation;
  // What every BE computes for itself must come out the same on each.
  const byLeft = type !== 'right' && isDivisible(left, source) && isDeterministic(right);
  const byRight = (type === 'inner' || type === 'right') && isDivisible(right, source) && isDeterministic(left);
  return byLeft || byRight;
}

/** Sending every row of a table costs more than reading them. */
function selectsRows(relation: Relation): boolean {
  return nodesOf(relation).some((node) => node.kind === 'filter' || node.kind === 'join');
}

function divideBy(source: TableSource, root: Relation, ids: ColumnIds, spreads: boolean): DividedQuery | undefined {
  const senders: Relation[] = [];
  const rows = splitsOf(source).rowCount;
  const gains = (relation: Relation): boolean =>
    isDivisible(relation, source) && scansOf(relation).every((scan) => splitsOf(scan.source).rowCount <= rows);

  const gather = (share: Relation): Relation => {
    const sender = withSomeColumn(share, ids);
    const columns = outputColumns(sender);
    const received: Relation = { kind: 'exchange', index: senders.push(sender) - 1, columns };
    const all = unionAll(columns, [sender, received]);
    return sender === share ? all : projectColumns(all, []);
  };

  const divideLimit = (limit: RelationOf<'limit'>): Relation | undefined => {
    const { input, offset, count } = limit;
    const share: Relation = { ...limit, offset: 0, count: Math.min(offset + count, Number.MAX_SAFE_INTEGER) };
    if (input.kind !== 'sort')
      return gains(input) && selectsRows(input) ? { ...limit, input: gather(share) } : undefined;
    const canMerge = input.keys.every((key) => isPure(key.value));
    return canMerge && gains(input.input) ? { ...limit, input: { ...input, input: gather(share) } } : undefined;
  };

  const visit = (relation: Relation): Relation => {
    if (relation.kind === 'aggregate' && hasTwoLevelForm(relation) && gains(relation.input)) {
      const { partial, merge } = twoLevels(relation, ids);
      return merge(gather(partial));
    }
    const limited = relation.kind === 'limit' ? divideLimit(relation) : undefined;
    return limited ?? (gains(relation) && selectsRows(relation) ? gather(relation) : mapInputs(relation, visit));
  };

  if (spreads && gains(root)) return { divided: source, root: gather(root), senders, isSpread: true };
  // A step runs many times, and an exchange can be read only once.
  const merged = mapParts(root, (part, isStep) => (isStep ? part : visit(part)));
  return senders.length > 0 ? { divided: source, root: merged, senders } : undefined;
}

/** Divides by the largest table reference that allows it and has at least `minRows` to read. */
export function divide(root: Relation, ids: ColumnIds, minRows: number, spreads = false): DividedQuery | undefined {
  const candidates = [...new Set(scansOf(root).map((scan) => scan.source))]
    .filter((source) => splitsOf(source).rowCount >= minRows && splitsOf(source).splits.length > 1)
    // Messages about a text file's rows name it by its position in one list.
    .filter((source) => !source.external?.text)
    .sort((left, right) => splitsOf(right).rowCount - splitsOf(left).rowCount);
  for (const source of candidates.slice(0, MAX_CANDIDATES)) {
    const query = divideBy(source, root, ids, spreads);
    if (query) return query;
  }
  return undefined;
}
