import type { Row } from './live.ts';

/** In the order in which each value first appears. */
export function groupRows(rows: readonly Row[], column: string): [value: string, rows: [Row, ...Row[]]][] {
  const groups = new Map<string, [Row, ...Row[]]>();
  for (const row of rows) {
    const value = row[column] ?? '';
    if (!groups.get(value)?.push(row)) groups.set(value, [row]);
  }
  return [...groups];
}

export function sumColumn(rows: readonly Row[], column: string): number {
  return rows.reduce((sum, row) => sum + Number(row[column]), 0);
}
