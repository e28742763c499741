/** How each kind of column in an AGGREGATE KEY table merges, as a call of one of the engine's aggregates. */

import { decimalType, isPacked, MAX_DECIMAL_PRECISION, type Type } from '../../../common/types.ts';
import { holdsJson, type TableColumn } from '../../catalog/table.ts';
import type { Scalar } from '../../sql/relation.ts';
import { addressType } from '../../sql/typing/addresses.ts';
import { and, isNull, not, operator } from '../../sql/typing/build.ts';
import { caseWhen } from '../../sql/typing/conditional.ts';
import { BITMAP, BOOLEAN, DOUBLE, HLL, isExact, isInteger, isNumeric, LARGEINT } from '../../sql/typing/kinds.ts';
import { literal } from '../../sql/typing/literals.ts';
import { unionOf } from '../../sql/typing/sketches.ts';

export interface Measure {
  name: string;
  args: Scalar[];
  type: Type;
}

interface Aggregation {
  takes(column: TableColumn): boolean;
  /** `order` is greater for a later row. The sink checks that the result fits the column. */
  measure(value: Scalar, order: Scalar): Measure;
  /** For an overflow that the sink cannot see. */
  overflows?(result: Scalar, value: Scalar, call: (measure: Measure) => Scalar): Scalar | undefined;
}

/** Rows whose `order` is NULL do not count. */
export const latest = (value: Scalar, order: Scalar): Measure => ({
  name: 'max_by',
  args: [value, order],
  type: value.type,
});

function total(value: Scalar): Measure {
  const exact = isInteger(value.type) ? LARGEINT : decimalType(MAX_DECIMAL_PRECISION, value.type.scale);
  return { name: 'sum', args: [value], type: isExact(value.type) ? exact : DOUBLE };
}

/** A DOUBLE holds infinity, but finite values must not add up to it. */
const becomesInfinite: Aggregation['overflows'] = (sum, value, call) => {
  if (value.type.kind !== 'DOUBLE') return undefined;
  const size = (of: Scalar): Scalar => operator('ABS', DOUBLE, of);
  const isReal = (of: Scalar): Scalar => operator('LESS_EQUAL', BOOLEAN, of, literal(DOUBLE, Number.MAX_VALUE));
  return and(not(isReal(size(sum))), isReal(call({ name: 'max', args: [size(value)], type: DOUBLE })));
};

const extreme = (name: string): Aggregation => ({
  takes: (column) => !holdsJson(column) && !isPacked(column.type) && !addressType(column.declaredType),
  measure: (value) => ({ name, args: [value], type: value.type }),
});

const union = (type: Type): Aggregation => ({
  takes: (column) => column.type.kind === type.kind,
  measure: (value) => ({ name: unionOf(type), args: [value], type }),
});

export const AGGREGATIONS: Readonly<Record<string, Aggregation>> = {
  SUM: { takes: ({ type }) => isNumeric(type) && type.kind !== 'BOOLEAN', measure: total, overflows: becomesInfinite },
  MIN: extreme('min'),
  MAX: extreme('max'),
  BITMAP_UNION: union(BITMAP),
  HLL_UNION: union(HLL),
  REPLACE: { takes: () => true, measure: latest },
  REPLACE_IF_NOT_NULL: {
    takes: () => true,
    measure: (value, order) => latest(value, caseWhen([[not(isNull(value)), order]])),
  },
};
