/** The plan for loads whose rows are made from the table's own: partial updates, and those into AGGREGATE KEY tables. */

import type { UpsertRules } from '../../catalog/change.ts';
import type { TableColumn } from '../../catalog/table.ts';
import { sequenceOf } from '../../catalog/table-key.ts';
import type { SplitSet } from '../../planner/splits.ts';
import type { ExpressionContext } from '../../sql/bind-context.ts';
import type { AggregateCall, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef } from '../../sql/tree.ts';
import { and, isNull, not, operator, or } from '../../sql/typing/build.ts';
import { caseWhen, coalesce } from '../../sql/typing/conditional.ts';
import { BIGINT, BOOLEAN } from '../../sql/typing/kinds.ts';
import { FALSE, literal, stringLiteral, TRUE } from '../../sql/typing/literals.ts';
import { findDefault } from '../assignment.ts';
import { storedValue } from '../stored-value.ts';
import { AGGREGATIONS, latest, type Measure } from './aggregations.ts';
import { HAD_ROW, MARKER, ORDER, presenceOf } from './hidden-columns.ts';
import { ascending, BEFORE_THE_LOAD, type KeyPlan, ROW, type Rows } from './key-plan.ts';
import { blankedWhen } from './markers.ts';

export interface Folding {
  staged: SplitSet;
  rules: UpsertRules;
  /** The table's rows and tombstones that may have the same keys. */
  rows: SplitSet | undefined;
  tombstones: SplitSet | undefined;
  hasMarkers: boolean;
  rank: TableColumn | undefined;
  /** If given, the load's other keys are left out. */
  onlyKeys?: Rows;
}

/** One row for each key. */
export interface Folded {
  root: Relation;
  /** Hidden columns too. */
  values: Map<TableColumn, Scalar>;
  /** The row that it replaces, if any. */
  rowId: Scalar;
  stored?: Scalar;
  defect?: Scalar;
}

const when = (test: Scalar, value: Scalar): Scalar => (test === TRUE ? value : caseWhen([[test, value]]));
const both = (left: Scalar, right: Scalar): Scalar =>
  left === TRUE ? right : right === TRUE ? left : and(left, right);

class Fold {
  readonly #plan: KeyPlan;
  readonly #folding: Folding;
  readonly #columns: TableColumn[];
  readonly #given: TableColumn[];
  readonly #calls: AggregateCall[] = [];
  #rows: Rows;
  readonly #isOld: Scalar;
  /** A tombstone is a marker that came before the load. */
  readonly #meetsMarkers: boolean;

  constructor(plan: KeyPlan, folding: Folding) {
    const { partial } = folding.rules;
    this.#plan = plan;
    this.#folding = folding;
    this.#columns = plan.table.columns.filter((column) => !plan.keys.includes(column));
    const given = new Set(partial?.given);
    this.#given = this.#columns.filter(({ fieldId }) => !partial || given.has(fieldId));
    this.#meetsMarkers = folding.hasMarkers || folding.tombstones !== undefined;
    this.#rows = this.#allRows();
    this.#isOld = operator('EQUAL', BOOLEAN, this.#rows.get(ORDER), BEFORE_THE_LOAD);
  }

  build(context: ExpressionContext): Folded {
    const { table, keys, ids } = this.#plan;
    const { rules } = this.#folding;
    const { accepted, applies } = this.#decideRows();
    const rows = this.#rows;
    const order = rows.get(ORDER);
    const sequence = sequenceOf(table);
    const groups = keys.map((key) => ids.compute(key.name, rows.get(key)));
    const values = new Map(groups.map(({ column }, index) => [keys[index] as TableColumn, columnRef(column)]));
    const isMarker = this.#meetsMarkers ? this.#call(latest(rows.get(MARKER), when(accepted, order))) : undefined;
    const blanked = isMarker && blankedWhen(isMarker, table);
    const keyIsNew = rules.partial && this.#lacks(both(applies, this.#isOld));
    const defects: [test: Scalar, message: Scalar][] = [];

    for (const column of this.#columns) {
      const present = this.#presence(column);
      // The sequence outlives a delete.
      const counts = both(column === sequence ? accepted : applies, present);
      const aggregation = AGGREGATIONS[column.aggregation ?? ''];
      let value = this.#call((aggregation?.measure ?? latest)(rows.get(column), when(counts, order)));
      const overflows = aggregation?.overflows?.(value, rows.get(column), (measure) => this.#call(measure));
      if (overflows) defects.push([overflows, stringLiteral(`the total of column '${column.name}' is out of range`)]);
      const fallback = present === TRUE ? undefined : findDefault(column, context);
      if (keyIsNew && fallback && !(fallback.kind === 'literal' && fallback.value === null)) {
        const isUnset = present === this.#isOld && column !== sequence ? keyIsNew : this.#lacks(counts);
        value = operator('CASE', column.type, isUnset, storedValue(fallback, column.type, context), value);
      }
      values.set(column, blanked?.(value, column) ?? value);
    }

    const rowId = this.#call({ name: 'max', args: [rows.get(ROW)], type: BIGINT });
    values.set(HAD_ROW, not(isNull(rowId)));
    if (isMarker && sequence) values.set(MARKER, isMarker);
    if (keyIsNew && rules.partial?.refusesNewKeys) {
      const message = stringLiteral('the key is new, and partial_update_new_key_behavior is ERROR');
      defects.push([and(keyIsNew, not(isMarker ?? FALSE)), message]);
    }
    return {
      root: { kind: 'aggregate', input: rows.root, keys: groups, calls: this.#calls },
      values,
      rowId,
      stored: isMarker && (sequence ? or(not(isMarker), not(isNull(values.get(sequence) as Scalar))) : not(isMarker)),
      defect: defects.length > 0 ? caseWhen(defects) : undefined,
    };
  }

  /** The load's rows, and those of the table with the same keys. Only the latter have a ROW. */
  #allRows(): Rows {
    const plan = this.#plan;
    const { staged, rules, rows, tombstones, hasMarkers, onlyKeys } = this.#folding;
    const flags = rules.partial?.isFlexible ? this.#given.map(presenceOf) : [];
    const scanned = plan.scan(staged, [...this.#given, ...flags, ORDER, MARKER]);
    const all = scanned.with([ROW, literal(BIGINT, null)], [MARKER, hasMarkers ? scanned.get(MARKER) : FALSE]);
    const old = (part: SplitSet | undefined, marker: Scalar): Rows[] => {
      if (!part) return [];
      const matched = plan.matching(plan.scan(part, this.#columns), plan.scan(staged));
      const present = flags.map((flag): [TableColumn, Scalar] => [flag, TRUE]);
      return [matched.with([ORDER, BEFORE_THE_LOAD], [MARKER, marker], ...present)];
    };
    const parts = [onlyKeys ? plan.matching(all, onlyKeys) : all, ...old(rows, FALSE), ...old(tombstones, TRUE)];
    return plan.union([...plan.table.columns, ...flags, ORDER, MARKER, ROW], parts);
  }

  #presence(column: TableColumn): Scalar {
    if (!this.#given.includes(column)) return this.#isOld;
    return this.#folding.rules.partial?.isFlexible ? this.#rows.get(presenceOf(column)) : TRUE;
  }

  /** As if the rows of a key came one by one: which are not turned away by rank, and which of those no marker undoes. */
  #decideRows(): { accepted: Scalar; applies: Scalar } {
    const { rank } = this.#folding;
    const hasMarkers = this.#meetsMarkers;
    const marker = this.#rows.get(MARKER);
    if (!hasMarkers || !rank || rank === sequenceOf(this.#plan.table)) {
      const accepted = rank ? this.#isGreatestSoFar(rank, TRUE) : TRUE;
      return { accepted, applies: hasMarkers ? both(accepted, this.#isAfterLast(both(accepted, marker))) : accepted };
    }
    // A condition does not hold a marker back.
    const isAfter = this.#isAfterLast(marker);
    const applies = and(isAfter, this.#isGreatestSoFar(rank, isAfter));
    return { accepted: or(marker, applies), applies };
  }

  /** True also for a row that does not give its rank. */
  #isGreatestSoFar(rank: TableColumn, counts: Scalar): Scalar {
    const [value, present] = [this.#rows.get(rank), this.#presence(rank)];
    if (present === this.#isOld) return TRUE;
    const order = [ascending(this.#rows.get(ORDER))];
    const [rows, greatest] = this.#plan.window(this.#rows, 'max', [when(counts, value)], order);
    this.#rows = rows;
    const isGreatest = operator('NULL_SAFE_EQUAL', BOOLEAN, value, greatest);
    return present === TRUE ? isGreatest : or(not(present), isGreatest);
  }

  #isAfterLast(test: Scalar): Scalar {
    const order = this.#rows.get(ORDER);
    const [rows, last] = this.#plan.window(this.#rows, 'max', [when(test, order)]);
    this.#rows = rows;
    return coalesce(operator('GREATER', BOOLEAN, order, last), TRUE);
  }

  /** Whether no row of the key passes. */
  #lacks(test: Scalar): Scalar {
    return isNull(this.#call({ name: 'max', args: [when(test, this.#rows.get(ORDER))], type: BIGINT }));
  }

  #call({ name, args, type }: Measure): Scalar {
    const column = this.#plan.ids.column(name, type);
    this.#calls.push({ column, name, args, distinct: false, orderBy: [] });
    return columnRef(column);
  }
}

export function folded(plan: KeyPlan, folding: Folding, context: ExpressionContext): Folded {
  return new Fold(plan, folding).build(context);
}
