import type { Value } from '../../common/types.ts';
import type { Fragment, Rows } from '../../generated/fragment.ts';
import type { ExternalStore } from '../../generated/table.ts';
import type { QueryPlan } from '../planner/plan.ts';
import type { Relation } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { encodeLocally } from './local-engine.ts';

/** The rows of `SELECT 1, @@version LIMIT 1` and the like, which drivers and pools send all the time. */
export function literalRows(relation: Relation): Value[][] | undefined {
  if (relation.kind === 'limit')
    return literalRows(relation.input)?.slice(relation.offset, relation.offset + relation.count);
  if (relation.kind === 'values') return relation.columns.length === 0 ? relation.rows.map(() => []) : undefined;
  if (relation.kind !== 'project') return undefined;
  const row = relation.items.flatMap(({ value }) => (value.kind === 'literal' ? [value.value] : []));
  return row.length === relation.items.length ? literalRows(relation.input)?.map(() => row) : undefined;
}

const localTexts = new WeakMap<ExternalStore, readonly Buffer[]>();

/** Lets a query that reads nothing larger than this table of text be answered on the FE. */
export function offerLocally({ external }: TableSource, parts: readonly Buffer[]): void {
  if (external) localTexts.set(external, parts);
}

const partsOf = ({ external }: TableSource): readonly Buffer[] | undefined => external && localTexts.get(external);

export const mayRunLocally = (plan: QueryPlan): boolean => plan.sources.every(partsOf);

/** Answers on the FE if the query reads no stored table and is small, so that it needs no compute group. */
export async function answerLocally(
  plan: QueryPlan,
  delivery: Partial<Pick<Fragment, 'output' | 'firstSequenceId'>>,
  signal: AbortSignal,
): Promise<Rows[] | undefined> {
  if (!mayRunLocally(plan)) return undefined;
  return encodeLocally(plan.root, (source) => Buffer.concat(partsOf(source) ?? []), delivery, signal);
}
