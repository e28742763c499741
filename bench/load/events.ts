/** The table that the load benchmarks share. */
import { generatedParquet, oneOf, skewed } from '../support/data.ts';
import { inFormat } from './formats.ts';

export const COLUMNS = {
  id: 'BIGINT',
  at: 'DATETIME',
  user_id: 'INT',
  region: 'VARCHAR(16)',
  amount: 'DECIMAL(12,2)',
  page: 'VARCHAR(64)',
};

export const CHECK = 'SELECT COUNT(*), SUM(id), SUM(user_id), SUM(amount), SUM(LENGTH(page)), MAX(at), MIN(region)';

export function createEvents(table: string): string {
  const columns = Object.entries(COLUMNS).map(([name, type]) => `${name} ${type}`);
  return `CREATE TABLE ${table} (${columns.join(', ')})`;
}

/** In order of time. */
export function eventsParquet(rows: number): Promise<string> {
  return generatedParquet(
    'events',
    `SELECT i AS id, TIMESTAMP '2024-01-01' + to_seconds(i * 3) AS "at", ${skewed(1, 1_000_000, 2)}::INT AS user_id,
      ${oneOf(2, ['north', 'south', 'east', 'west', 'central'], 2)} AS region,
      (${skewed(3, 100_000, 2)} / 100)::DECIMAL(12,2) AS amount, '/products/item-' || ${skewed(4, 50_000, 3)} AS page
    FROM range(${rows}) AS numbers (i)`,
  );
}

export async function eventsCsv(rows: number): Promise<string> {
  return inFormat(await eventsParquet(rows), 'csv');
}
