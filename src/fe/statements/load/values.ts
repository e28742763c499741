/** The rows of INSERT ... VALUES. */

import { BulkheadError } from '../../../common/errors.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { decimalType, isNested, isSketch, MAX_DECIMAL_PRECISION } from '../../../common/types.ts';
import type { TableColumn } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { valuesRow } from '../../query/external/text-source.ts';
import type { Expression } from '../../sql/ast.ts';
import type { Constant, ExpressionContext } from '../../sql/bind-context.ts';
import { bindScalar } from '../../sql/binder/bind.ts';
import { describePlain, fitsColumns, type PlainPiece } from '../../sql/constant-rows.ts';
import { parseValuesRows } from '../../sql/parse.ts';
import type { Scalar } from '../../sql/relation.ts';
import { checkTerms, TERMS_PER_CONSTANT } from '../../sql/syntax.ts';
import { castTo } from '../../sql/typing/cast.ts';
import { BIGINT, BINARY, isInteger, isNumeric, STRING } from '../../sql/typing/kinds.ts';
import { formatValue, isNullLiteral, literal, stringLiteral } from '../../sql/typing/literals.ts';
import { nestedText } from '../../sql/typing/nested.ts';
import { assignable, defaultOf } from '../../write/assignment.ts';
import { numberedRows, type ValuesColumns, type ValuesText, withMoreCells } from '../../write/values-text.ts';
import type { RowsToWrite } from '../../write/write-rows.ts';
import type { StatementContext } from '../context.ts';
import { nestedLiteralText } from './nested-literals.ts';

type ValueCell = Expression | { kind: 'default' };

/** One row, the text of many, or a row with parameters of its own. */
type Piece = ValueCell[] | string | PlainPiece | { cells: ValueCell[]; parameters: readonly Constant[] };

const isText = (piece: Piece): piece is string | PlainPiece => typeof piece === 'string' || 'bytes' in piece;
const contentsOf = (piece: string | PlainPiece): string | Buffer => (typeof piece === 'string' ? piece : piece.bytes);
const parsedRows = (piece: string | PlainPiece): ValueCell[][] => parseValuesRows(contentsOf(piece).toString());

export type WrittenRows = Iterable<Piece>;

/** Undefined stands for DEFAULT. */
export type ParameterRow = readonly (Constant | undefined)[];

/** A prepared statement's rows, once for each row of parameters. */
export function repeatedRows(written: WrittenRows, rows: readonly ParameterRow[]): WrittenRows {
  const bind = (cells: ValueCell[], row: ParameterRow): Piece => ({
    cells: cells.map((cell) => (cell.kind === 'parameter' && !row[cell.index] ? { kind: 'default' } : cell)),
    parameters: row as Constant[],
  });
  return {
    *[Symbol.iterator]() {
      for (const row of rows) for (const piece of written) yield Array.isArray(piece) ? bind(piece, row) : piece;
    },
  };
}

/** How many values the first row has. */
export function widthOf([first = []]: WrittenRows): number {
  if (isText(first)) return parsedRows(first)[0]?.length ?? 0;
  return ('cells' in first ? first.cells : first).length;
}

const CONSTANT_KINDS = new Set(['parameter', 'string', 'number', 'null', 'default']);

/** Whether the rows need no engine, whatever their parameters, unless those are bytes. */
export function hasOnlyConstants(written: WrittenRows): boolean {
  const isGiven = (cell: ValueCell): boolean =>
    CONSTANT_KINDS.has(cell.kind) || (cell.kind === 'call' && /^(now|current_timestamp)$/i.test(cell.name));
  return [...written].every((piece) => Array.isArray(piece) && piece.every(isGiven));
}

/** Text for the sink to read, NULL, or what only an engine can compute. */
type Cell = string | null | Scalar;

const WHOLE_NUMBER = decimalType(MAX_DECIMAL_PRECISION, 0);

function rounded(number: Scalar): Scalar {
  if (number.kind !== 'literal' || typeof number.value !== 'number') return castTo(number, WHOLE_NUMBER);
  return literal(number.type, Math.sign(number.value) * Math.round(Math.abs(number.value)));
}

function cellOf(written: ValueCell, column: TableColumn, context: ExpressionContext): Cell {
  if (written.kind === 'string') return written.value;
  if (written.kind === 'null') return null;
  if (written.kind === 'number' && isNumeric(column.type) && !(isInteger(column.type) && /[.e]/i.test(written.text))) {
    return written.text;
  }
  const nested = written.kind === 'call' ? nestedLiteralText(written, column.type) : undefined;
  if (nested) return nested;
  const parameter = written.kind === 'parameter' ? context.parameters[written.index] : undefined;
  if (typeof parameter?.value === 'string' && parameter.type.kind === 'STRING') return parameter.value;
  if (parameter?.type.kind === 'BIGINT' && isInteger(column.type)) return parameter.value?.toString() ?? null;
  const value = written.kind === 'default' ? defaultOf(column, context) : bindScalar(written, context);
  // As text, a fraction would be refused; as a number it is rounded.
  const rounds = isInteger(column.type) && isNumeric(value.type) && !isInteger(value.type);
  const given = rounds ? rounded(value) : assignable(value, column.type);
  if (isNested(given.type) && !isNullLiteral(given)) return nestedText(given);
  const hasBytes = given.type.kind === 'BINARY' || isSketch(given.type);
  if (given.kind !== 'literal' || (hasBytes && given.value !== null)) return given;
  return given.value === null ? null : formatValue(given.value, given.type);
}

const isConstant = (cell: Cell): cell is string | null => cell === null || typeof cell === 'string';

function piecesOf(written: WrittenRows, context: StatementContext): Iterable<Piece> | AsyncIterable<Piece> {
  if (Array.isArray(written) && written.length === 1) return written;
  return inTurns(written, () =>
    context.services.admission.giveWay(context).then(() => context.signal.throwIfAborted()),
  );
}

function cellsOf(
  piece: Piece,
  rowsBefore: number,
  columns: readonly TableColumn[],
  context: ExpressionContext,
): Cell[][] {
  if (typeof piece === 'object' && 'cells' in piece) {
    return cellsOf(piece.cells, rowsBefore, columns, { ...context, parameters: piece.parameters });
  }
  return (isText(piece) ? parsedRows(piece) : [piece]).map((row, index) => {
    if (row.length > 0 && row.length !== columns.length) {
      const number = rowsBefore + index + 1;
      throw new BulkheadError('COLUMN_COUNT_MISMATCH', `Column count doesn't match value count at row ${number}`);
    }
    return columns.map((column, at) => cellOf(row[at] ?? { kind: 'default' }, column, context));
  });
}

/** The rows as text, with a value added for each stamped column. Undefined if a value must be computed. */
export async function textOfValues(
  written: WrittenRows,
  { listed, stamped }: ValuesColumns,
  context: StatementContext,
): Promise<ValuesText | undefined> {
  if (listed.some(({ type }) => isSketch(type))) return undefined;
  const expressions = expressionContext(context);
  const stamps = stamped.map((column) => cellOf({ kind: 'default' }, column, expressions));
  if (!stamps.every(isConstant)) return undefined;
  const ending = valuesRow(stamps).slice(1, -1);
  const stamp = (rows: string | Buffer): string | Buffer =>
    stamps.length > 0 ? withMoreCells(rows, () => ending) : rows;
  const parts: (string | Buffer)[] = [];
  let rowCount = 0;
  for await (const piece of piecesOf(written, context)) {
    if (isText(piece)) {
      const plain = typeof piece === 'string' ? describePlain(piece) : piece;
      if (plain && fitsColumns(plain, listed)) {
        parts.push(stamp(contentsOf(piece)));
        rowCount += plain.rowCount;
        continue;
      }
    }
    const rows = cellsOf(piece, rowCount, listed, expressions);
    if (!rows.every((row) => row.every(isConstant))) return undefined;
    parts.push(rows.map((row) => valuesRow([...row, ...stamps])).join());
    rowCount += rows.length;
  }
  return { parts, rowCount };
}

export async function computedRows(
  written: WrittenRows,
  columns: readonly TableColumn[],
  context: StatementContext,
): Promise<RowsToWrite> {
  const expressions = expressionContext(context);
  const rows: Cell[][] = [];
  let terms = 0;
  for await (const piece of piecesOf(written, context)) {
    const batch = cellsOf(piece, rows.length, columns, expressions);
    rows.push(...batch);
    // Here every value is planned, constant or not.
    for (const cell of batch.flat()) terms += isConstant(cell) ? TERMS_PER_CONSTANT : 1;
    checkTerms(terms);
  }
  const hasBytes = (index: number): boolean =>
    rows.some((row) => (row[index] as Scalar | null)?.type?.kind === 'BINARY');
  const given = columns.map(({ name, type }, id) => ({
    id,
    name,
    type: isSketch(type) ? type : hasBytes(id) ? BINARY : STRING,
  }));
  const scalars = rows.map((row, rowIndex) => [
    ...given.map(({ type }, index) => {
      const cell = row[index] ?? null;
      return cell === null ? literal(type, null) : castTo(typeof cell === 'string' ? stringLiteral(cell) : cell, type);
    }),
    literal(BIGINT, BigInt(rowIndex + 1)),
  ]);
  const numbered = [...given, { id: given.length, name: 'row', type: BIGINT }];
  return numberedRows({ kind: 'values', columns: numbered, rows: scalars }, { listed: columns, stamped: [] });
}
