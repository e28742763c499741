/** Plans for loads of whole rows, whose files join the table as they are. Each gives the rows to delete. */
import type { TableColumn } from '../../catalog/table.ts';
import { sequenceOf } from '../../catalog/table-key.ts';
import type { SplitSet } from '../../planner/splits.ts';
import type { Scalar } from '../../sql/relation.ts';
import { operator, or } from '../../sql/typing/build.ts';
import { caseWhen } from '../../sql/typing/conditional.ts';
import { BIGINT, BOOLEAN } from '../../sql/typing/kinds.ts';
import { FALSE, literal } from '../../sql/typing/literals.ts';
import { MARKER, ORDER } from './hidden-columns.ts';
import { ascending, BEFORE_THE_LOAD, descending, type KeyPlan, ROW, type Rows } from './key-plan.ts';

export interface Contest {
  staged: SplitSet;
  /** The table's rows that may have the same keys. */
  others: SplitSet[];
  hasMarkers: boolean;
  /** The table's sequence, or the load's condition. */
  rank: TableColumn | undefined;
  /** Given when the load has been merged before: its rows that are left. */
  survivors?: SplitSet;
}

/** All but the winner of each key, and that too if it is a marker that leaves no tombstone. */
function losers(plan: KeyPlan, given: Rows, { rank, hasMarkers }: Contest): Rows {
  const dropsMarkers = hasMarkers && !sequenceOf(plan.table);
  let rows = given;
  const order = [...(rank ? [rank] : []), ORDER].map((field) => descending(rows.get(field)));
  if (rank && dropsMarkers) {
    // A condition does not hold a marker back, so only the rows after the last one compete.
    const marked = caseWhen([[rows.get(MARKER), rows.get(ORDER)]]);
    const [withLast, lastMarker] = plan.window(rows, 'max', [marked], [ascending(rows.get(ORDER))]);
    rows = withLast;
    order.unshift(descending(lastMarker), ascending(rows.get(MARKER)));
  }
  const [ranked, place] = plan.window(rows, 'row_number', [], order);
  const isBeaten: Scalar = operator('GREATER', BOOLEAN, place, literal(BIGINT, 1n));
  return ranked.where(dropsMarkers ? or(isBeaten, ranked.get(MARKER)) : isBeaten);
}

/** Undefined if there can be none. */
export function superseded(plan: KeyPlan, contest: Contest): Rows | undefined {
  const { staged, others, hasMarkers, rank, survivors } = contest;
  const ranks = rank ? [rank] : [];
  const own = (rows: SplitSet): Rows => plan.scan(rows, [...ranks, ORDER, MARKER]);
  const old =
    others.length > 0
      ? [
          plan.union(
            [...plan.keys, ...ranks, ROW],
            // With no rank an old row loses whatever it is, so one that is deleted already can be left out afterwards.
            others.map((part) => plan.scan(part, ranks, !rank)),
          ),
        ]
      : [];
  const matched = old.map((rows) => plan.matching(rows, plan.scan(staged)));
  const competesWithin = !survivors && (hasMarkers || staged.rowCount > 1);
  if (!rank || matched.length === 0) {
    const parts = [...matched, ...(competesWithin ? [losers(plan, own(staged), contest)] : [])];
    return parts.length > 0 ? plan.union([ROW], parts) : undefined;
  }
  // A row that has lost stays lost, but a marker that left no tombstone still has its say.
  const parts = [own(survivors ?? staged)];
  if (survivors && hasMarkers && !sequenceOf(plan.table)) {
    const all = own(staged);
    parts.push(all.where(all.get(MARKER)));
  }
  parts.push(...matched.map((rows) => rows.with([ORDER, BEFORE_THE_LOAD], [MARKER, FALSE])));
  return losers(plan, plan.union([...plan.keys, rank, ORDER, MARKER, ROW], parts), contest);
}
