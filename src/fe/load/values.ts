/** The rows of INSERT ... VALUES. */
import { BulkheadError } from '../../common/errors.ts';
import { decimalType, MAX_DECIMAL_PRECISION } from '../../common/types.ts';
import { TextFormat } from '../../generated/table.ts';
import type { TableColumn } from '../catalog/table.ts';
import { giveWay } from '../query/run-plan.ts';
import type { Expression } from '../sql/ast.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindScalar } from '../sql/binder/bind.ts';
import { plainRows } from '../sql/constant-rows.ts';
import { parseValuesRows } from '../sql/parse.ts';
import type { Column, Relation, Scalar } from '../sql/relation.ts';
import { checkTerms, TERMS_PER_CONSTANT } from '../sql/syntax.ts';
import { columnRef } from '../sql/tree.ts';
import { castTo } from '../sql/typing/cast.ts';
import { BIGINT, BINARY, isInteger, isNumeric, STRING } from '../sql/typing/kinds.ts';
import { formatValue, literal, stringLiteral } from '../sql/typing/literals.ts';
import type { StatementContext } from '../statements/context.ts';
import { expressionContext } from '../statements/expression-context.ts';
import { assignable, defaultOf } from './assignment.ts';
import { scanAll, textSource } from './external/text-source.ts';
import type { RowsToWrite } from './write-rows.ts';

type ValueCell = Expression | { kind: 'default' };

/** Each is one row, or the text of many. */
export type WrittenRows = readonly (ValueCell[] | string)[];

/** Text for the sink to read, NULL, or what only an engine can compute. */
type Cell = string | null | Scalar;

const WHOLE_NUMBER = decimalType(MAX_DECIMAL_PRECISION, 0);
// A fraction of a millisecond of work, after which other clients get a turn.
const CELLS_PER_BATCH = 400;
const ROW_END = '\x1e';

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
  const value = written.kind === 'default' ? defaultOf(column, context) : bindScalar(written, context);
  // As text, a fraction would be refused; as a number it is rounded.
  const rounds = isInteger(column.type) && isNumeric(value.type) && !isInteger(value.type);
  const given = rounds ? rounded(value) : assignable(value, column.type);
  if (given.kind !== 'literal' || (given.type.kind === 'BINARY' && given.value !== null)) return given;
  return given.value === null ? null : formatValue(given.value, given.type);
}

const isConstant = (cell: Cell): cell is string | null => cell === null || typeof cell === 'string';

/** Sent as a CSV file, which costs far less for each value than SQL does. Undefined if a value must be computed. */
async function constantRows(
  batches: AsyncIterable<Cell[][]>,
  columns: readonly TableColumn[],
): Promise<Relation | undefined> {
  const field = (cell: string | null): string => (cell === null ? '\\N' : `"${cell.replaceAll('"', '""')}"`);
  const pieces: Buffer[] = [];
  let rowCount = 0;
  for await (const rows of batches) {
    if (!rows.every((row) => row.every(isConstant))) return undefined;
    pieces.push(Buffer.from((rowCount > 0 ? ROW_END : '') + rows.map((row) => row.map(field).join(',')).join(ROW_END)));
    rowCount += rows.length;
  }
  const contents = Buffer.concat(pieces);
  const text = TextFormat.create({
    fields: columns.map(({ name }) => ({ name })),
    csv: { columnSeparator: Buffer.from(','), lineDelimiter: Buffer.from(ROW_END), enclose: Buffer.from('"') },
  });
  const file = { key: '', sizeBytes: contents.length, version: '', rowGroups: [{ rowCount, stats: {} }] };
  return scanAll(textSource('VALUES', { contents, text }, [file], 'with origin'));
}

async function computedRows(batches: AsyncIterable<Cell[][]>, columns: readonly TableColumn[]): Promise<Relation> {
  const rows: Cell[][] = [];
  let terms = 0;
  for await (const batch of batches) {
    rows.push(...batch);
    // Here every value is planned, constant or not.
    for (const cell of batch.flat()) terms += isConstant(cell) ? TERMS_PER_CONSTANT : 1;
    checkTerms(terms);
  }
  const hasBytes = (index: number): boolean =>
    rows.some((row) => (row[index] as Scalar | null)?.type?.kind === 'BINARY');
  const given = columns.map(({ name }, id) => ({ id, name, type: hasBytes(id) ? BINARY : STRING }));
  const scalars = rows.map((row, rowIndex) => [
    ...given.map(({ type }, index) => {
      const cell = row[index] ?? null;
      return cell === null ? literal(type, null) : castTo(typeof cell === 'string' ? stringLiteral(cell) : cell, type);
    }),
    literal(BIGINT, BigInt(rowIndex + 1)),
  ]);
  return { kind: 'values', columns: [...given, { id: given.length, name: 'row', type: BIGINT }], rows: scalars };
}

async function* batchesOf(
  written: WrittenRows,
  columns: readonly TableColumn[],
  context: StatementContext,
): AsyncGenerator<Cell[][]> {
  const expressions = expressionContext(context);
  let batch: Cell[][] = [];
  let number = 0;
  for (const piece of written) {
    for (const row of typeof piece === 'string' ? (plainRows(piece) ?? parseValuesRows(piece)) : [piece]) {
      number++;
      if (row.length > 0 && row.length !== columns.length) {
        throw new BulkheadError('COLUMN_COUNT_MISMATCH', `Column count doesn't match value count at row ${number}`);
      }
      if (batch.length * columns.length >= CELLS_PER_BATCH) {
        yield batch;
        batch = [];
        await new Promise(setImmediate);
        await giveWay(context);
        context.signal.throwIfAborted();
      }
      batch.push(columns.map((column, at) => cellOf(row[at] ?? { kind: 'default' }, column, expressions)));
    }
  }
  yield batch;
}

export async function rowsOfValues(
  written: WrittenRows,
  columns: readonly TableColumn[],
  context: StatementContext,
): Promise<RowsToWrite> {
  const batches = (): AsyncIterable<Cell[][]> => batchesOf(written, columns, context);
  const root = (await constantRows(batches(), columns)) ?? (await computedRows(batches(), columns));
  const given = (root as { columns: Column[] }).columns.map(columnRef);
  return {
    root,
    nextColumnId: given.length,
    values: new Map(columns.map((column, index) => [column, given[index] as Scalar])),
    origin: given[columns.length],
    originNames: ['row'],
  };
}
