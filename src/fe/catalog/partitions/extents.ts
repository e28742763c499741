/** What a partition's ranges say about each of its columns. */
import type { Value } from '../../../common/types.ts';
import type { Scalar } from '../../sql/relation.ts';
import { and, isNull, not, operator, or } from '../../sql/typing/build.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { FALSE, literal, TRUE } from '../../sql/typing/literals.ts';
import { pieceOf } from './cuts.ts';
import { type Edge, joined, type KeyRange } from './ranges.ts';
import { periodRange, type Scheme } from './scheme.ts';

const compared = (op: 'EQUAL' | 'LESS' | 'GREATER', column: Scalar, value: NonNullable<Value>): Scalar =>
  and(not(isNull(column)), operator(op, BOOLEAN, column, literal(column.type, value)));

const equals = (column: Scalar, value: Value): Scalar =>
  value === null ? isNull(column) : compared('EQUAL', column, value);

/** Never NULL. */
function isAbove({ values, after }: Edge, columns: readonly Scalar[]): Scalar {
  return values.reduceRight<Scalar>(
    (rest, value, place) => {
      const column = columns[place] as Scalar;
      const isGreater = value === null ? not(isNull(column)) : compared('GREATER', column, value);
      return or(isGreater, and(equals(column, value), rest));
    },
    after ? FALSE : TRUE,
  );
}

/** For a key of a scheme that truncates: the range of each column's own values. */
export function periodsOf({ columns }: Scheme, { from }: KeyRange): (KeyRange | undefined)[] {
  return columns.map((column, place) => {
    const value = from.values[place] ?? null;
    return column.cut && value !== null
      ? periodRange(pieceOf(value as bigint, column.cut, column.type), column)
      : undefined;
  });
}

/** The test of whether a row is in one of the ranges. `columns` are its partition columns. */
export function isWithin(scheme: Scheme, ranges: readonly KeyRange[], columns: readonly Scalar[]): Scalar {
  const between = ({ from, to }: KeyRange, own: readonly Scalar[]): Scalar =>
    and(isAbove(from, own), not(isAbove(to, own)));
  if (!scheme.truncates) return or(...joined(ranges).map((range) => between(range, columns)));
  const inCell = (range: KeyRange): Scalar[] =>
    periodsOf(scheme, range).map((period, place) => {
      const column = columns[place] as Scalar;
      return period ? between(period, [column]) : equals(column, range.from.values[place] ?? null);
    });
  return or(...ranges.map((range) => and(...inCell(range))));
}
