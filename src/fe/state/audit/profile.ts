/** What each operator of a statement has given and used. */
import type { OperatorStats } from '../../../generated/fragment.ts';
import { describeOperator } from '../../planner/explain.ts';
import type { Written } from '../../planner/nodes/node-list.ts';
import { writeNodes } from '../../planner/nodes/write.ts';
import { allNodesOf } from '../../planner/relations.ts';
import type { Relation } from '../../sql/relation.ts';
import { outputColumns } from '../../sql/tree.ts';
import type { Activity } from '../admission/activity.ts';
import { mayHoldSecret } from '../session/redact.ts';
import type { RunningStatement } from '../session/session.ts';

/** A profile is a list of these, each before its inputs. */
export interface ProfiledOperator {
  depth: number;
  operator: string;
  detail: string;
  rows: number;
  cpu_ms: number;
  memory_bytes: number;
  spill_bytes: number;
}

const MAX_OPERATORS = 200;
const MAX_DETAIL_LENGTH = 200;

/** A plan holds the statement's constants, parameters and variables, in its expressions and in its columns' names. */
function bareDetail(relation: Relation): string {
  if (relation.kind === 'join') return relation.type;
  return relation.kind === 'scan' && !relation.source.external ? relation.source.name : '';
}

/** `roots` are the fragments: the first, and then one for each of its exchanges. */
function describeRun(roots: Relation[], all: readonly OperatorStats[], isSecret: boolean): ProfiledOperator[] {
  const columns = roots.flatMap(allNodesOf).flatMap(outputColumns);
  const names = new Map(columns.map(({ id, name }) => [id, name]));
  const rest = [...all];
  const fragments = roots.map((root) => {
    const list = writeNodes(root);
    return { root: list.root, stats: rest.splice(0, list.nodes.length) };
  });
  const operators: ProfiledOperator[] = [];
  const add = ({ relation, nodes, last, inputs }: Written, stats: OperatorStats[], depth: number): void => {
    if (operators.length === MAX_OPERATORS) return;
    const total = (field: keyof OperatorStats): number =>
      nodes.reduce((sum, node) => sum + (stats[node]?.[field] ?? 0), 0);
    const [operator, detail] = describeOperator(relation, (id) => names.get(id) || `#${id}`);
    operators.push({
      depth,
      operator,
      detail: (isSecret || mayHoldSecret(detail) ? bareDetail(relation) : detail).slice(0, MAX_DETAIL_LENGTH),
      rows: stats[last]?.rows ?? 0,
      cpu_ms: total('cpuMicros') / 1000,
      memory_bytes: total('peakMemoryBytes'),
      spill_bytes: total('spilledBytes'),
    });
    const sender = relation.kind === 'exchange' ? fragments[relation.index + 1] : undefined;
    if (sender) add(sender.root, sender.stats, depth + 1);
    for (const input of inputs) add(input, stats, depth + 1);
  };
  for (const { root, stats } of fragments.slice(0, 1)) add(root, stats, 0);
  return operators;
}

function costliestPlan({ profiled = [], runs }: Activity) {
  const cpuOf = ({ run }: { run: object }): number => runs.get(run)?.cpuMicros ?? 0;
  return profiled.toSorted((left, right) => cpuOf(right) - cpuOf(left))[0];
}

/** Of the plan that has used most CPU, as far as its BEs have reported. Undefined if none was measured. */
export function profileOf({ activity, sql }: RunningStatement): ProfiledOperator[] | undefined {
  const plan = costliestPlan(activity);
  return plan && describeRun(plan.roots(), activity.runs.get(plan.run)?.operators ?? [], mayHoldSecret(sql));
}
