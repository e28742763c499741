import { generatedParquet, oneOf, skewed } from '../support/data.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';

export const EVENT_COLUMNS = `id BIGINT, day DATE, region VARCHAR(20), account BIGINT, amount DECIMAL(12,2),
  duration INT, page VARCHAR(80), trace BIGINT`;

export function eventsFile(rows: number): Promise<string> {
  const region = oneOf(1, ['north', 'south', 'east', 'west', 'centre', 'islands'], 2);
  return generatedParquet(
    'cache-events',
    `SELECT i AS id, DATE '2024-01-01' + (i * 365 // ${rows})::INT AS day, ${region} AS region,
       ${skewed(2, 1_000_000, 2)} AS account, (${skewed(3, 100_000, 3)} / 100)::DECIMAL(12,2) AS amount,
       ${skewed(4, 60_000, 2)}::INT AS duration, 'https://example.com/page/' || ${skewed(5, 50_000, 3)} AS page,
       (hash(i) >> 1)::BIGINT AS trace
     FROM range(${rows}) AS numbers(i)`,
  );
}

/** Each reads every row of just these columns. */
export const QUERIES = [
  { columns: ['region', 'amount'], sql: 'SELECT region, SUM(amount) FROM events GROUP BY region ORDER BY region' },
  {
    columns: ['day', 'account', 'duration', 'trace'],
    sql: 'SELECT day, MAX(account), SUM(duration), MIN(trace) FROM events GROUP BY day ORDER BY day',
  },
  {
    columns: ['page', 'duration'],
    sql: `SELECT COUNT(*), SUM(duration) FROM events WHERE page LIKE '%77%'`,
  },
];

/** What DuckDB gives for each query, with `events` as that file. */
export async function expectedAnswers(path: string, queries: readonly string[]): Promise<unknown[][][]> {
  const instance = await openDuckdb();
  const connection = await instance.connect();
  await connection.run(`CREATE VIEW events AS FROM ${quoted(path)}`);
  const answers: unknown[][][] = [];
  for (const sql of queries) answers.push(await duckdbRows(connection, sql));
  connection.closeSync();
  instance.closeSync();
  return answers;
}
