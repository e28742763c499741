/** Which value each column of a table is given. The BE's sink checks and converts them, row by row. */

import { BulkheadError, invalid } from '../../common/errors.ts';
import { isNested, isPacked, isSketch, sameType, type Type, typeName } from '../../common/types.ts';
import { findColumn, type Table, type TableColumn } from '../catalog/table.ts';
import { visibleColumns } from '../catalog/table-key.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindScalar } from '../sql/binder/bind.ts';
import type { Scalar } from '../sql/relation.ts';
import { castTo } from '../sql/typing/cast.ts';
import { isJson, jsonValue } from '../sql/typing/json-value.ts';
import { DOUBLE, hasDate, isExact, isFloating, isNumeric, isText, STRING } from '../sql/typing/kinds.ts';
import { literal, stringLiteral } from '../sql/typing/literals.ts';
import { nestedJson } from '../sql/typing/nested.ts';
import { castNested } from '../sql/typing/nested-cast.ts';
import { emptySketch } from '../sql/typing/sketches.ts';
import { findWritable } from './keys/markers.ts';

export function requireColumn(table: Pick<Table, 'name' | 'columns'>, name: string): TableColumn {
  const column = findColumn(table.columns, name);
  if (column) return column;
  throw new BulkheadError('UNKNOWN_COLUMN', `Unknown column '${name}' in table '${table.name}'`);
}

/** A column, or the delete marker. */
export function writableColumn(table: Table, name: string): TableColumn {
  return findWritable(table, name) ?? requireColumn(table, name);
}

/** With no list, all of them. Those that are generated count only if the rows are that wide. */
export function listedColumns(table: Table, names: readonly string[] | null, width?: number): TableColumn[] {
  const columns =
    names?.map((name) => writableColumn(table, name)) ??
    visibleColumns(table).filter(({ generated }, _, all) => !generated || width === all.length);
  const repeated = columns.find((column, index) => columns.indexOf(column) !== index);
  if (repeated) throw new BulkheadError('DUPLICATE_COLUMN', `Column '${repeated.name}' is given twice`);
  return columns;
}

/** Undefined when the column must be given a value. */
export function findDefault(column: TableColumn, context: ExpressionContext): Scalar | undefined {
  // An id or a generated value takes the place of a NULL.
  if (column.generated) return literal(column.type, null);
  if (isSketch(column.type) && (column.default || !column.nullable)) return emptySketch(column.type);
  if (!column.default) return column.nullable || column.autoIncrement ? literal(column.type, null) : undefined;
  if (column.default.kind === 'text') return stringLiteral(column.default.text);
  const args =
    column.default.kind === 'current_date' ? [] : [{ kind: 'number' as const, text: `${column.type.scale}` }];
  return castTo(bindScalar({ kind: 'call', name: column.default.kind, args }, context), column.type);
}

export function defaultOf(column: TableColumn, context: ExpressionContext): Scalar {
  const value = findDefault(column, context);
  if (value) return value;
  throw new BulkheadError('BAD_VALUE', `Column '${column.name}' is NOT NULL and has no default, so it needs a value`);
}

/** Casts only as far as the sink needs, and never in a way that could turn a bad value into NULL. */
export function assignable(value: Scalar, target: Type): Scalar {
  const { type } = value;
  if (isNested(target) && isText(type)) return castTo(jsonValue(value), STRING);
  if (isNested(type) && !sameType(type, target)) {
    return isText(target) ? nestedJson(value) : castNested(value, target, 'store');
  }
  if (isSketch(target) && !isSketch(type) && type.kind !== 'NULL') {
    const makers = target.kind === 'HLL' ? 'HLL_HASH or HLL_FROM_BASE64' : 'TO_BITMAP or BITMAP_FROM_BASE64';
    throw invalid(`Cannot convert ${typeName(type)} to ${target.kind}; use a function such as ${makers}`);
  }
  if (isPacked(type) || isPacked(target)) return castTo(value, target);
  if (isJson(type) && !isText(target)) return jsonValue(value);
  if (type.kind === 'FLOAT' && target.kind === 'DECIMAL') return castTo(value, DOUBLE);
  if (type.kind === target.kind || isText(type)) return value;
  if (type.kind === 'NULL' || (hasDate(type) && hasDate(target))) return castTo(value, target);
  if (isNumeric(type) && isExact(target)) return value;
  return castTo(value, isNumeric(type) && isFloating(target) ? DOUBLE : STRING);
}
