import { BulkheadError } from '../../../common/errors.ts';
import {
  decimalType,
  MAX_DECIMAL_PRECISION,
  nestedType,
  simpleType,
  structType,
  type Type,
  type TypeKind,
} from '../../../common/types.ts';
import type { ColumnType } from '../ast.ts';
import { addressType } from './addresses.ts';
import { JSON_TEXT } from './json-value.ts';
import { DOUBLE, FLOAT, MAX_FRACTION_DIGITS } from './kinds.ts';

const SPELLINGS: Partial<Record<TypeKind, string>> = {
  BOOLEAN: 'BOOLEAN BOOL',
  TINYINT: 'TINYINT',
  SMALLINT: 'SMALLINT',
  INT: 'INT INTEGER MEDIUMINT',
  BIGINT: 'BIGINT SIGNED',
  LARGEINT: 'LARGEINT UNSIGNED',
  DECIMAL: 'DECIMAL DECIMALV2 DECIMALV3 DECIMAL32 DECIMAL64 DECIMAL128 NUMERIC DEC',
  FLOAT: 'FLOAT',
  DOUBLE: 'DOUBLE REAL',
  DATE: 'DATE DATEV1 DATEV2',
  DATETIME: 'DATETIME DATETIMEV1 DATETIMEV2 TIMESTAMP',
  TIME: 'TIME',
  STRING: 'STRING TEXT TINYTEXT MEDIUMTEXT LONGTEXT CHAR CHARACTER NCHAR VARCHAR JSON JSONB VARIANT IPV4 IPV6',
  BINARY: 'BINARY VARBINARY BLOB TINYBLOB MEDIUMBLOB LONGBLOB',
  BITMAP: 'BITMAP',
  HLL: 'HLL',
};

const KINDS = new Map(
  Object.entries(SPELLINGS).flatMap(([kind, names]) => names.split(' ').map((name) => [name, kind as TypeKind])),
);

/** The next wider type holds every value of an unsigned one. */
const UNSIGNED: Partial<Record<TypeKind, TypeKind>> = {
  TINYINT: 'SMALLINT',
  SMALLINT: 'INT',
  INT: 'BIGINT',
  BIGINT: 'LARGEINT',
};

const [FLOAT_BITS, DOUBLE_BITS] = [24, 53];

/** One number counts bits. Of two, the first is a display width. */
function floatType([bits, decimals]: [number, number?]): Type {
  if (decimals !== undefined || bits <= FLOAT_BITS) return FLOAT;
  if (bits <= DOUBLE_BITS) return DOUBLE;
  throw new BulkheadError('INVALID', `FLOAT(${bits}) needs a precision of at most ${DOUBLE_BITS} bits`);
}

export const namesJson = ({ name }: ColumnType): boolean => name.startsWith('JSON') || name === 'VARIANT';

/** A column's type, with the mark by which the binder tells JSON and addresses from other strings. */
export function boundType({ type, declaredType }: { type: Type; declaredType?: string }): Type {
  return declaredType === 'json' || declaredType === 'variant' ? JSON_TEXT : (addressType(declaredType) ?? type);
}

function resolveNested(kind: string, members: NonNullable<ColumnType['members']>): Type {
  const json = members.find(({ type }) => namesJson(type) || addressType(type.name));
  if (json) throw new BulkheadError('NOT_SUPPORTED', `${json.type.name} inside ${kind} is not supported`);
  const types = members.map(({ type }) => resolveType(type));
  if (kind === 'STRUCT')
    return structType(
      members.map(({ name = '' }) => name),
      types,
    );
  if (types.length === (kind === 'MAP' ? 2 : 1)) return nestedType(kind as TypeKind, types);
  throw new BulkheadError('INVALID', 'An ARRAY takes one type and a MAP two, as in ARRAY<INT> and MAP<STRING,INT>');
}

/** A string's length and an integer's display width are not part of the type. */
export function resolveType({ name, args, unsigned, members }: ColumnType): Type {
  if (members || ['ARRAY', 'MAP', 'STRUCT'].includes(name)) return resolveNested(name, members ?? []);
  const kind = KINDS.get(name);
  if (!kind) throw new BulkheadError('NOT_SUPPORTED', `The type ${name} is not supported`);
  if (kind === 'DECIMAL') {
    const [precision, scale = 0] = args.length > 0 ? (args as [number, number?]) : [MAX_DECIMAL_PRECISION, 9];
    if (precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale <= precision)
      return decimalType(precision, scale);
    throw new BulkheadError(
      'INVALID',
      `DECIMAL(${precision},${scale}) needs a precision of 1 to ${MAX_DECIMAL_PRECISION} and a scale no greater`,
    );
  }
  if (kind === 'DATETIME' || kind === 'TIME') {
    const [scale = 0] = args;
    if (scale <= MAX_FRACTION_DIGITS) return simpleType(kind, scale);
    throw new BulkheadError('INVALID', `${name} has at most ${MAX_FRACTION_DIGITS} fraction digits`);
  }
  if (kind === 'FLOAT' && args.length > 0) return floatType(args as [number, number?]);
  return simpleType((unsigned && UNSIGNED[kind]) || kind);
}
