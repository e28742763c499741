import { BulkheadError } from '../../common/errors.ts';
import { MAX_CORRELATED_SUBQUERIES } from '../../common/limits.ts';
import type { Relation } from '../sql/relation.ts';
import { inputsOf, visitScalars } from '../sql/tree.ts';
import { outputIds, subqueriesOf } from './relations.ts';

/** Refuses a node with more subqueries that read its input than DuckDB can plan. */
export function checkSubqueries(node: Relation): void {
  const subqueries = subqueriesOf(node);
  if (subqueries.length <= MAX_CORRELATED_SUBQUERIES) return;
  const inputs = new Set(inputsOf(node).flatMap((input) => [...outputIds(input)]));
  const correlated = new Set<Relation>();
  for (const query of subqueries) {
    visitScalars(query, (part) => {
      if (part.kind === 'column' && inputs.has(part.id)) correlated.add(query);
    });
  }
  if (correlated.size <= MAX_CORRELATED_SUBQUERIES) return;
  const limit = `A clause can have at most ${MAX_CORRELATED_SUBQUERIES} correlated subqueries`;
  throw new BulkheadError('LIMIT_EXCEEDED', `${limit}; join their tables instead`);
}
