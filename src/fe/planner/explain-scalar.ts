import { typeName } from '../../common/types.ts';
import { packedListOf } from '../sql/packed-list.ts';
import type { Operator, Scalar, SortKey } from '../sql/relation.ts';
import { isNumeric } from '../sql/typing/kinds.ts';
import { formatValue } from '../sql/typing/literals.ts';

/** Names a column for the reader, by its id. */
export type ColumnNamer = (id: number) => string;

const INFIX: Partial<Record<Operator, string>> = {
  ADD: '+',
  SUBTRACT: '-',
  MULTIPLY: '*',
  DIVIDE: '/',
  MODULO: '%',
  EQUAL: '=',
  NULL_SAFE_EQUAL: '<=>',
  NOT_EQUAL: '<>',
  LESS: '<',
  LESS_EQUAL: '<=',
  GREATER: '>',
  GREATER_EQUAL: '>=',
  INTEGER_DIVIDE: 'DIV',
  AND: 'AND',
  OR: 'OR',
  LIKE: 'LIKE',
};

function describeOperator(op: Operator, scalar: Scalar & { args: Scalar[] }, nameOf: ColumnNamer): string {
  const args = scalar.args.map((arg) => describeScalar(arg, nameOf));
  const operands = scalar.args.map((arg, i) => (arg.kind === 'operator' && INFIX[arg.op] ? `(${args[i]})` : args[i]));
  if (INFIX[op]) return operands.join(` ${INFIX[op]} `);
  if (op === 'CAST') return `CAST(${args[0]} AS ${typeName(scalar.type)})`;
  if (op === 'IS_NULL') return `${operands[0]} IS NULL`;
  if (op === 'IN') return `${operands[0]} IN (${args.slice(1).join(', ')})`;
  return `${op}(${args.join(', ')})`;
}

function describeLambda(body: Scalar, args: Scalar[], arrays: number, nameOf: ColumnNamer): string {
  const names = args.map((arg, at) => (at < arrays ? `x${at + 1}` : describeScalar(arg, nameOf)));
  const result = describeScalar(body, (id) => names[id - 1] as string);
  return `array_map((${names.slice(0, arrays).join(', ')}) -> ${result}, ${describeList(args.slice(0, arrays), nameOf)})`;
}

export function describeScalar(scalar: Scalar, nameOf: ColumnNamer): string {
  const list = packedListOf(scalar);
  if (list) return `${describeScalar(list.subject, nameOf)} IN (${list.length} values)`;
  switch (scalar.kind) {
    case 'column':
      return nameOf(scalar.id);
    case 'literal': {
      if (scalar.value === null) return 'NULL';
      if (Buffer.isBuffer(scalar.value)) return `x'${scalar.value.toString('hex')}'`;
      const text = formatValue(scalar.value, scalar.type);
      return isNumeric(scalar.type) ? text : `'${JSON.stringify(text).slice(1, -1)}'`;
    }
    case 'operator':
      return describeOperator(scalar.op, scalar, nameOf);
    case 'function':
      if (scalar.body && scalar.arrays) return describeLambda(scalar.body, scalar.args, scalar.arrays, nameOf);
      if (/^(try_)?cast$/.test(scalar.name))
        return `${scalar.name.toUpperCase()}(${describeList(scalar.args, nameOf)} AS ${typeName(scalar.type)})`;
      return `${scalar.name}(${describeList(scalar.args, nameOf)})`;
    case 'subquery':
      if (scalar.test === 'in') return `${describeList(scalar.args, nameOf)} IN (subquery)`;
      return scalar.test === 'exists' ? 'EXISTS (subquery)' : '(subquery)';
  }
}

export function describeList(scalars: Scalar[], nameOf: ColumnNamer): string {
  return scalars.map((scalar) => describeScalar(scalar, nameOf)).join(', ');
}

export function describeOrder(keys: SortKey[], nameOf: ColumnNamer): string {
  return keys.map((key) => `${describeScalar(key.value, nameOf)}${key.descending ? ' DESC' : ''}`).join(', ');
}
