/** Rows of a load that delete their key. */
import { findColumn, type Table, type TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf, replacesRows, sequenceOf } from '../../catalog/table-key.ts';
import type { Scalar } from '../../sql/relation.ts';
import { kernelCall, not, operator } from '../../sql/typing/build.ts';
import { castTo } from '../../sql/typing/cast.ts';
import { caseWhen, coalesce } from '../../sql/typing/conditional.ts';
import { BOOLEAN, hasDate, isFloating, STRING } from '../../sql/typing/kinds.ts';
import { FALSE, literal, stringLiteral } from '../../sql/typing/literals.ts';
import { MARKER } from './hidden-columns.ts';

/** What Doris and StarRocks call the marker. */
export const DELETE_SIGN = '__DORIS_DELETE_SIGN__';
export const OPERATION = '__op';

const DELETING = ['1', 'true', 'TRUE', 'delete', 'DELETE'];
const KEEPING = ['0', 'false', 'FALSE', 'upsert', 'UPSERT', ''];

/** A column of the table, or else the marker. */
export function findWritable(table: Pick<Table, 'key' | 'columns'>, name: string): TableColumn | undefined {
  const isMarker = [DELETE_SIGN, OPERATION].some((one) => one.toLowerCase() === name.toLowerCase());
  return findColumn(table.columns, name) ?? (isMarker && replacesRows(table) ? MARKER : undefined);
}

/** Whether a marker's value deletes, and why the row is bad if it says neither that nor the opposite. */
export function readMarker(given: Scalar): { deletes: Scalar; defect?: Scalar } {
  if (given.type.kind === 'BOOLEAN') return { deletes: coalesce(given, FALSE) };
  const text = castTo(given, STRING);
  const isAmong = (words: string[]): Scalar => operator('IN', BOOLEAN, text, ...words.map(stringLiteral));
  const [before, after] = ["the delete marker is '", "', and must be 0 or 'upsert', or 1 or 'delete'"];
  const problem = kernelCall('concat', STRING, stringLiteral(before), text, stringLiteral(after));
  return {
    deletes: coalesce(isAmong(DELETING), FALSE),
    defect: caseWhen([[not(isAmong([...DELETING, ...KEEPING])), problem]]),
  };
}

/** Something of the type of `value` that the column takes. */
function filler({ type }: Scalar, column: TableColumn): Scalar {
  if (column.nullable) return literal(type, null);
  const text = hasDate(column.type) ? '1970-01-01' : '0';
  if (type.kind === 'STRING' || type.kind === 'BINARY')
    return literal(type, type.kind === 'STRING' ? text : Buffer.from(text));
  return literal(type, isFloating(type) ? 0 : 0n);
}

/** A marker needs only its key and sequence. Its other values are neither checked nor stored. */
export function blankedWhen(deletes: Scalar, table: Table): (value: Scalar, column: TableColumn) => Scalar {
  const needed = [...keyColumnsOf(table), sequenceOf(table)];
  return (value, column) =>
    needed.includes(column) ? value : operator('CASE', value.type, deletes, filler(value, column), value);
}
