import { toLiteral } from '../../../common/types.ts';
import type { Expr, Term } from '../../../generated/plan.ts';
import type { Column, Scalar } from '../../sql/relation.ts';
import { withZoneTables } from '../../sql/typing/zone-periods.ts';

const BLANK = { arity: 0, column: 0, literal: undefined, function: '' };

function addTerms(
  scalar: Scalar,
  positionOf: (id: number) => number | undefined,
  terms: Term[],
  keepsOpen = false,
): void {
  const { type } = scalar;
  if (scalar.kind === 'literal' && scalar.open && keepsOpen) {
    terms.push({ ...BLANK, op: 'LITERAL', type, parameter: scalar.open.index + 1 });
  } else if (scalar.kind === 'literal') {
    terms.push({ ...BLANK, op: 'LITERAL', type, literal: toLiteral(scalar.value) });
  } else if (scalar.kind === 'operator' || scalar.kind === 'function') {
    for (const arg of scalar.kind === 'function' ? withZoneTables(scalar) : scalar.args)
      addTerms(arg, positionOf, terms, keepsOpen);
    const arity = scalar.args.length;
    if (scalar.kind === 'operator') terms.push({ ...BLANK, op: scalar.op, type, arity });
    else if (scalar.body) {
      addTerms(scalar.body, (id) => id - 1, terms);
      terms.push({ ...BLANK, op: 'LET', type, arity: arity + 1, arrays: scalar.arrays });
    } else terms.push({ ...BLANK, op: 'CALL', type, arity, function: scalar.name });
  } else {
    const column = scalar.kind === 'column' ? positionOf(scalar.id) : undefined;
    if (column === undefined) throw new Error(`A plan cannot hold this ${scalar.kind}`);
    terms.push({ ...BLANK, op: 'COLUMN', type, column });
  }
}

/** Writes expressions for a node whose input has these columns. `keepsOpen` makes parameters of open literals. */
export function expressionsOver(columns: readonly Column[], keepsOpen = false): (scalar: Scalar) => Expr {
  const positions = new Map(columns.map((column, position) => [column.id, position]));
  const positionOf = (id: number): number | undefined => positions.get(id);
  return (scalar) => {
    const terms: Term[] = [];
    addTerms(scalar, positionOf, terms, keepsOpen);
    return { terms };
  };
}
