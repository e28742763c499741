/** The rows of INSERT ... VALUES, once they are text that the sink can read. */

import { BulkheadError } from '../../common/errors.ts';
import type { Table, TableColumn } from '../catalog/table.ts';
import { type HeldTexts, lengthOf, type TextParts } from '../query/external/held-texts.ts';
import { scanAll, valuesSource } from '../query/external/text-source.ts';
import type { Column, Relation, Scalar } from '../sql/relation.ts';
import { columnRef } from '../sql/tree.ts';
import { STRING } from '../sql/typing/kinds.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Shape, SmallWrite } from './group/writer.ts';
import type { RowCounts, RowsToWrite } from './write-rows.ts';

export interface ValuesText {
  parts: TextParts;
  rowCount: number;
}

/** What each row holds, in this order. */
export interface ValuesColumns {
  listed: readonly TableColumn[];
  /** Others, whose default the row's own statement has to fix: its time, or an id. */
  stamped: readonly TableColumn[];
}

const STRING_OR_END = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|\)/gs;

/** Ends each row with what `cells` gives. */
export function withMoreCells(rows: string | Buffer, cells: () => string): string {
  return rows.toString().replace(STRING_OR_END, (found) => (found === ')' ? `,${cells()})` : found));
}

export function valuesColumns(table: Table, listed: readonly TableColumn[]): ValuesColumns {
  const isStamped = (column: TableColumn): boolean => (column.default?.kind ?? 'text') !== 'text';
  return { listed, stamped: table.columns.filter((column) => isStamped(column) && !listed.includes(column)) };
}

/** `root` gives a column for each of those, and then each row's number. */
export function numberedRows(root: Relation & { columns: Column[] }, { listed, stamped }: ValuesColumns): RowsToWrite {
  const given = root.columns.map(columnRef);
  const from = (first: number, columns: readonly TableColumn[]) =>
    new Map(columns.map((column, index) => [column, given[first + index] as Scalar]));
  return {
    root,
    nextColumnId: given.length,
    values: from(0, listed),
    defaults: from(listed.length, stamped),
    origin: given.at(-1),
    originNames: ['row'],
  };
}

/** A text file costs far less for each value than a plan does. */
export function rowsOfText(
  text: ValuesText,
  columns: ValuesColumns,
  heldTexts: HeldTexts,
  execution: Execution,
): RowsToWrite {
  const fields = [...columns.listed, ...columns.stamped].map(({ name }) => ({ name, type: STRING }));
  return numberedRows(scanAll(valuesSource('VALUES', fields, text, heldTexts, execution)), columns);
}

export function valuesShape(columns: ValuesColumns, heldTexts: HeldTexts): Shape<ValuesText> {
  return {
    key: `VALUES ${columns.listed.map(({ fieldId }) => fieldId)} ${columns.stamped.length}`,
    operation: 'INSERT',
    rowsOf(texts, execution) {
      const partStarts: number[] = [];
      let rowCount = 0;
      for (const text of texts) {
        partStarts.push(rowCount);
        rowCount += text.rowCount;
      }
      const parts = texts.map((text) => text.parts.join(''));
      return { ...rowsOfText({ parts, rowCount }, columns, heldTexts, execution), partStarts };
    },
  };
}

const firstBadRow = ({ badRowMessages: [first = ''] }: RowCounts): BulkheadError =>
  new BulkheadError('BAD_VALUE', first);

export function valuesWrite(
  table: Table,
  columns: ValuesColumns,
  text: ValuesText,
  heldTexts: HeldTexts,
): SmallWrite<ValuesText> {
  return { table, shape: valuesShape(columns, heldTexts), text, bytes: lengthOf(text.parts), refusal: firstBadRow };
}
