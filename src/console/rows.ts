import { groupBy } from '../common/lists.ts';
import type { Row, View } from './live.ts';

/** In the order in which each value first appears. */
export function groupRows(rows: readonly Row[], column: string): [value: string, rows: [Row, ...Row[]]][] {
  return [...groupBy(rows, (row) => row[column] ?? '')] as [string, [Row, ...Row[]]][];
}

export function sumColumn(rows: readonly Row[], column: string): number {
  return rows.reduce((sum, row) => sum + Number(row[column]), 0);
}

export function namesIn(view: View | undefined, column: string): string[] {
  return view?.rows.map((row) => row[column] ?? '') ?? [];
}
