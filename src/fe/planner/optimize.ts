import { inTurn } from '../../common/take-turns.ts';
import type { Relation } from '../sql/relation.ts';
import { aggregateBeforeJoin } from './joins/aggregate-before-join.ts';
import { aggregateBeneathJoins } from './joins/aggregate-beneath-joins.ts';
import { planJoins } from './joins/plan-joins.ts';
import type { ColumnIds } from './relations.ts';
import { aggregateBeforeSets } from './rewrites/aggregate-before-sets.ts';
import { deriveColumns } from './rewrites/derive-columns.ts';
import { dropDependentKeys } from './rewrites/drop-dependent-keys.ts';
import { Effort } from './rewrites/effort.ts';
import { expandDistinct } from './rewrites/expand-distinct.ts';
import { expandSetOperations } from './rewrites/expand-set-operations.ts';
import { dropIdleSorts, formTopN } from './rewrites/form-top-n.ts';
import { inlineSharedTables } from './rewrites/inline-shared.ts';
import { joinPartitionTotals } from './rewrites/join-partition-totals.ts';
import { leadWithBestSplits } from './rewrites/lead-with-best-splits.ts';
import { mergeProjections } from './rewrites/merge-projections.ts';
import { narrowParts } from './rewrites/narrow-shared.ts';
import { pruneColumns } from './rewrites/prune-columns.ts';
import { pruneRowGroups } from './rewrites/prune-row-groups.ts';
import { pushFilters } from './rewrites/push-filters.ts';
import { mapPartsInTurns } from './shared-tables.ts';

/** Keeps the relation's rows, order and output columns. It does not enter shared tables. */
type Rewrite = (relation: Relation, ids: ColumnIds, effort: Effort) => Relation;

/** These reach a shared table after its readers, and so learn what is wanted of it. */
const NARROWING: Rewrite[] = [
  pushFilters,
  expandSetOperations,
  formTopN,
  dropIdleSorts,
  mergeProjections,
  dropDependentKeys,
  pruneColumns,
  joinPartitionTotals,
];

/** These reach a shared table before its readers, which so learn its size. */
const PLANNING: Rewrite[] = [
  mergeProjections,
  pruneRowGroups,
  leadWithBestSplits,
  aggregateBeforeSets,
  expandDistinct,
  aggregateBeforeJoin,
  planJoins,
  // Again, for the aggregates above those joins.
  expandDistinct,
  aggregateBeneathJoins,
  deriveColumns,
];

/** Applies the rewrites once, in order, to each part of a query that has no subqueries. Others may be served between them. */
export async function optimize(root: Relation, ids: ColumnIds): Promise<Relation> {
  const effort = new Effort();
  const applying = (rewrites: Rewrite[]) => async (part: Relation) => {
    let relation = part;
    for (const rewrite of rewrites) relation = await inTurn(() => rewrite(relation, ids, effort));
    return relation;
  };
  const narrowed = await narrowParts(inlineSharedTables(root, ids), applying(NARROWING), ids, effort);
  return mapPartsInTurns(narrowed, applying(PLANNING));
}
