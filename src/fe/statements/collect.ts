/** Reads a statement's result on the FE. */

import { PayloadReader, payloadsOf } from '../../common/mysql/payload.ts';
import { eachInOrder, type Soon } from '../../common/soon.ts';
import type { Cell, ResultColumn, StatementResult } from './result.ts';

/** Text, except in BINARY columns. */
export type CollectedRow = (string | Buffer | null)[];

export interface CollectedResult {
  columns: readonly ResultColumn[];
  rows: CollectedRow[];
}

const ENOUGH = new Error('The reader wants no more rows');

/** Once `take` gives false, the work on the BEs ends. Says whether it took them all. */
export async function readRows(
  result: Exclude<StatementResult, { kind: 'ok' }>,
  take: (row: CollectedRow) => Soon<boolean>,
): Promise<boolean> {
  const { columns } = result;
  const rowOf = (cells: readonly Cell[]): CollectedRow =>
    cells.map((cell, index) =>
      Buffer.isBuffer(cell) && columns[index]?.type.kind === 'BINARY' ? cell : (cell?.toString() ?? null),
    );
  const give = async (cells: readonly Cell[]): Promise<void> => {
    if (!(await take(rowOf(cells)))) throw ENOUGH;
  };
  const givePayload = (payload: Buffer): Promise<void> => {
    const reader = new PayloadReader(payload);
    return give(columns.map(() => reader.cell()));
  };
  try {
    if (result.kind === 'rows') await eachInOrder(result.rows, give);
    else await result.read('MYSQL_TEXT', 0, ({ data }) => eachInOrder(payloadsOf(data), givePayload));
    return true;
  } catch (error) {
    if (error === ENOUGH) return false;
    throw error;
  }
}

/** Holds the whole result in memory, so it is for results known to be small. */
export async function collect(result: StatementResult): Promise<CollectedResult> {
  if (result.kind === 'ok') return { columns: [], rows: [] };
  const rows: CollectedRow[] = [];
  await readRows(result, (row) => rows.push(row) > 0);
  return { columns: result.columns, rows };
}
