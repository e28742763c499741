/** SQL gives NULL for text that it cannot convert. In a load that would lose a value without a word. */
import type { Expression } from '../sql/ast.ts';

/** For arguments that are not NULL, these give NULL only when one is bad. */
const CONVERSIONS = new Set(
  'str_to_date from_unixtime unix_timestamp date to_date timestamp date_format date_trunc year month day hour round floor ceil abs trim substring substr left right replace concat'.split(
    ' ',
  ),
);

const text = (value: string): Expression => ({ kind: 'string', value });
const call = (name: string, ...args: Expression[]): Expression => ({ kind: 'call', name, args });

/** The fields that it reads; undefined if it may mean to give NULL. */
function convertedFields(expression: Expression): Expression[] | undefined {
  const all = (operands: Expression[]): Expression[] | undefined => {
    const fields = operands.map(convertedFields);
    return fields.every((some) => some !== undefined) ? fields.flat() : undefined;
  };
  switch (expression.kind) {
    case 'name':
      return [expression];
    case 'number':
    case 'string':
      return [];
    case 'cast':
    case 'unary':
      return convertedFields(expression.operand);
    case 'binary': {
      const mayDivideByZero = ['/', '%', 'div'].includes(expression.op) && expression.right.kind !== 'number';
      return mayDivideByZero ? undefined : all([expression.left, expression.right]);
    }
    case 'call':
      return CONVERSIONS.has(expression.name) ? all(expression.args) : undefined;
    default:
      return undefined;
  }
}

/** An expression that says why a row is bad if `value` turns fields that hold something into NULL, and is else NULL. */
export function lostValueTest(column: string, value: Expression): Expression | undefined {
  const fields = value.kind === 'name' ? [] : (convertedFields(value) ?? []);
  if (fields.length === 0) return undefined;
  const filled = fields.map(
    (field): Expression => ({ kind: 'binary', op: '<>', left: call('trim', field), right: text('') }),
  );
  const lost: Expression = {
    kind: 'logical',
    op: 'and',
    operands: [{ kind: 'is', operand: value, value: null }, ...filled],
  };
  const quoted = call('left', call('concat_ws', text("', '"), ...fields), { kind: 'number', text: '80' });
  const message = call('concat', text(`column '${column}': its expression cannot convert '`), quoted, text("'"));
  return { kind: 'case', operand: null, branches: [[lost, message]], otherwise: null };
}
