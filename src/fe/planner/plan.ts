import { inTurn } from '../../common/take-turns.ts';
import type { BoundQuery } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { optimize } from './optimize.ts';
import { ColumnIds, scansOf } from './relations.ts';
import { type ConstantEvaluator, foldConstants, simplifyAll } from './rewrites/fold-constants.ts';
import { mapParts } from './shared-tables.ts';
import { decorrelate } from './subqueries/decorrelate.ts';
import { learnZones } from './zones.ts';

export interface PlanOptions {
  /** A table with fewer rows to read is not divided between BEs. */
  minDividedRows: number;
  /** Each BE can deliver its own part of the result, so that is worth dividing however many rows it has. */
  spreadsResult?: boolean;
}

/** A rewritten query, not yet tied to any BE. */
export interface QueryPlan extends BoundQuery {
  options: PlanOptions;
  /** The stored tables that it reads, once for each reference. */
  sources: TableSource[];
}

export async function plan(query: BoundQuery, options: PlanOptions, evaluate: ConstantEvaluator): Promise<QueryPlan> {
  const ids = new ColumnIds(query.nextColumnId);
  const simple = await inTurn(() => mapParts(query.root, simplifyAll));
  const simplified = await inTurn(() => decorrelate(simple, ids));
  await learnZones(simplified);
  // With no table to prune or scan, the whole query is evaluated once anyway.
  const folded = scansOf(simplified).length > 0 ? await foldConstants(simplified, evaluate) : simplified;
  const root = await optimize(folded, ids);
  const sources = [...new Set(scansOf(root).map((scan) => scan.source))];
  return { root, outputs: query.outputs, nextColumnId: ids.next, options, sources };
}
