import type { Cells, Table } from '../../../common/console-api.ts';
import { type CollectedRow, readRows } from '../../statements/collect.ts';
import type { StatementResult } from '../../statements/result.ts';

/** What a value or a column's name costs besides its text, so that a great many empty ones are bounded too. */
const OVERHEAD_CHARACTERS = 8;

export interface Allowance {
  /** In each table. */
  readonly rows: number;
  readonly valueCharacters: number;
  /** What is left for this table and later ones. */
  characters: number;
}

function textOf(value: CollectedRow[number], limit: number): string | null {
  const text = Buffer.isBuffer(value) ? `0x${value.toString('hex', 0, limit)}` : value;
  if (text === null || text.length <= limit) return text;
  // A slice would keep the whole of a long string alive.
  return `${Buffer.from(text.slice(0, limit))}…`;
}

/** Takes the rows of a long table as they come, a few milliseconds' worth at a time. */
export type TakePage = (rows: Cells[]) => Promise<void>;

const PAGE_CHARACTERS = 100_000;

export function sizeOf(texts: Cells): number {
  return texts.reduce((size, text) => size + OVERHEAD_CHARACTERS + (text?.length ?? 0), 0);
}

/** Reads as much of a result as is allowed, and ends the work on the rest. It gives the rows that no page took. */
export async function readTable(
  result: Exclude<StatementResult, { kind: 'ok' }>,
  allowance: Allowance,
  takePage?: TakePage,
): Promise<Table> {
  const spend = (texts: Cells): boolean => {
    allowance.characters -= sizeOf(texts);
    return allowance.characters >= 0;
  };
  const fits = spend(result.columns.map(({ name }) => name));
  const columns = fits ? result.columns.map(({ name, type }) => ({ name, kind: type.kind })) : [];
  const rows: Cells[] = [];
  let rowCount = 0;
  let leftAtPageStart = allowance.characters;
  const isWhole = await readRows(result, async (values) => {
    const row = values.map((value) => textOf(value, allowance.valueCharacters));
    if (rowCount === allowance.rows || !spend(row)) return false;
    rows.push(row);
    rowCount++;
    if (!takePage || leftAtPageStart - allowance.characters < PAGE_CHARACTERS) return true;
    leftAtPageStart = allowance.characters;
    await takePage(rows.splice(0));
    return true;
  });
  return { columns, rows, rowCount, isCut: !isWhole };
}
