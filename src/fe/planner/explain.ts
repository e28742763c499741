import type { OperatorStats } from '../../generated/fragment.ts';
import type { AggregateCall, Relation } from '../sql/relation.ts';
import { outputColumns } from '../sql/tree.ts';
import { type ColumnNamer, describeList, describeOrder, describeScalar } from './explain-scalar.ts';
import { rowsOf } from './joins/estimate.ts';
import type { Written } from './nodes/node-list.ts';
import { writeNodes } from './nodes/write.ts';
import type { PlacedQuery } from './placement/place.ts';
import type { Share } from './placement/shares.ts';
import { allNodesOf, type RelationOf } from './relations.ts';
import { splitsOf } from './splits.ts';

/** A long IN list or projection would bury the rest of the plan. */
const MAX_DETAIL_LENGTH = 400;

function describeScan({ source, columns }: RelationOf<'scan'>): string {
  const { count, whole, rowCount } = splitsOf(source);
  const names = columns.map((column) => column.name).join(', ');
  return `${source.name}, splits: ${count} of ${whole.count}, rows: ${rowCount}, columns: ${names || 'none'}`;
}

function describeCall({ name, distinct, args }: AggregateCall, nameOf: ColumnNamer): string {
  return `${name.toUpperCase()}(${distinct ? 'DISTINCT ' : ''}${describeList(args, nameOf) || '*'})`;
}

function describeAggregate({ keys, calls, groupingSets }: RelationOf<'aggregate'>, nameOf: ColumnNamer): string {
  const measures = calls.map((call) => describeCall(call, nameOf)).join(', ');
  const grouping = keys.map((key) => describeScalar(key.value, nameOf)).join(', ');
  const sets = groupingSets ? ` in ${groupingSets.length} grouping sets` : '';
  return `${measures}${grouping && ` by ${grouping}`}${sets}`.trim();
}

function describeWindow({ calls, top }: RelationOf<'window'>, nameOf: ColumnNamer): string {
  const partition = describeList(calls[0]?.partitionBy ?? [], nameOf);
  const order = describeOrder(calls.find((call) => call.orderBy.length > 0)?.orderBy ?? [], nameOf);
  const what = calls.map((call) => `${call.name}(${describeList(call.args, nameOf)})`).join(', ');
  return `${what}${partition && ` for each ${partition}`}${order && ` by ${order}`}${top ? `, top ${top.ranks}` : ''}`;
}

function describeJoin(join: RelationOf<'join'>, nameOf: ColumnNamer): string {
  const { type, condition, method } = join;
  const tests = (join.in ?? []).map((pair) => pair.map((value) => describeScalar(value, nameOf)).join(' IN '));
  if (condition) tests.push(describeScalar(condition, nameOf));
  const what = tests.length > 0 ? `${type} on ${tests.join(', ')}` : type === 'inner' ? 'cross' : type;
  return method ? `${what}, holding the ${method.build} side, about ${Math.round(method.rows)} rows` : what;
}

export function describeOperator(node: Relation, nameOf: ColumnNamer): [operator: string, detail: string] {
  switch (node.kind) {
    case 'scan':
      return ['Scan', describeScan(node)];
    case 'exchange':
      return ['Receive', `from fragment ${node.index + 1}`];
    case 'shared':
      return [node.table.recursion ? 'Recursive' : 'Shared', node.table.name];
    case 'rounds':
      return ['Rounds', node.which];
    case 'values':
      return ['Values', `rows: ${node.rows.length}`];
    case 'filter':
      return ['Filter', describeScalar(node.predicate, nameOf)];
    case 'barrier':
      return ['Barrier', 'before conditions that can fail'];
    case 'project':
      return ['Project', node.items.map((item) => describeScalar(item.value, nameOf)).join(', ')];
    case 'join':
      return ['Join', describeJoin(node, nameOf)];
    case 'aggregate':
      return ['Aggregate', describeAggregate(node, nameOf)];
    case 'window':
      return ['Window', describeWindow(node, nameOf)];
    case 'unnest':
      return [
        node.isSeries ? 'Series' : 'Unnest',
        `${describeList(node.args, nameOf)}${node.isOuter ? ', outer' : ''}`,
      ];
    case 'sort':
      return ['Sort', describeOrder(node.keys, nameOf)];
    case 'limit':
      return ['Limit', `${node.count}${node.offset > 0 ? ` offset ${node.offset}` : ''}`];
    case 'set':
      return ['Combine', `${node.op}${node.all ? ' all' : ''}`];
  }
}

function describeUsage({ relation, nodes, last }: Written, stats: readonly OperatorStats[]): string {
  const total = (field: keyof OperatorStats): number =>
    nodes.reduce((sum, node) => sum + (stats[node]?.[field] ?? 0), 0);
  const estimate = relation.kind === 'exchange' ? '' : `, estimated: ${Math.round(rowsOf(relation))}`;
  const cpu = `${(total('cpuMicros') / 1000).toFixed(1)} ms`;
  const bytes = `memory: ${total('peakMemoryBytes')} bytes, spilled: ${total('spilledBytes')} bytes`;
  return ` (rows: ${stats[last]?.rows ?? 0}${estimate}, CPU: ${cpu}, ${bytes})`;
}

/** One line for each operator, above its inputs. It takes the figures of its nodes off the front of `stats`. */
export function explainOperators(root: Relation, verbose: boolean, stats?: OperatorStats[]): string[] {
  const names = new Map(
    allNodesOf(root)
      .flatMap(outputColumns)
      .map(({ id, name }) => [id, name]),
  );
  const nameOf: ColumnNamer = (id) => names.get(id) || `#${id}`;
  const list = writeNodes(root);
  const own = stats?.splice(0, list.nodes.length);
  const lines: string[] = [];
  const print = (written: Written, indent: string): void => {
    const [operator, detail] = describeOperator(written.relation, nameOf);
    const shown = !verbose && detail.length > MAX_DETAIL_LENGTH ? `${detail.slice(0, MAX_DETAIL_LENGTH)}...` : detail;
    lines.push(`${indent}${operator} ${shown}${own ? describeUsage(written, own) : ''}`);
    for (const input of written.inputs) print(input, `${indent}  `);
  };
  print(list.root, '  ');
  return lines;
}

function describeShare({ backend, splits, rowCount }: Share): string {
  return `  ${backend.address}, splits: ${splits.length}, rows: ${rowCount}`;
}

export function explain(
  { root, senders, divided, own, others }: PlacedQuery,
  verbose: boolean,
  operators?: readonly OperatorStats[],
): string[] {
  const stats = operators && [...operators];
  return [
    `Fragment 0 on ${own.backend.address}`,
    ...explainOperators(root, verbose, stats),
    ...senders.flatMap((sender, index) => [
      `Fragment ${index + 1} on ${others.map((share) => share.backend.address).join(', ')}`,
      ...explainOperators(sender, verbose, stats),
    ]),
    ...(divided ? [`Shares of ${divided.name}`, ...[own, ...others].map(describeShare)] : []),
  ];
}
