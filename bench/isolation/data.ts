/** The tables and queries, in SQL that both Bulkhead and DuckDB take. */

export const EVENT_ROWS = 4_000_000;

const SPREAD = Array.from({ length: 200 }, (_, n) => `(${n})`).join();

export const CREATE_SEED = ['CREATE TABLE seed (n BIGINT)', `INSERT INTO seed VALUES ${SPREAD}`];

/** Up to 8 million rows. */
export function createEvents(table: string, rows: number): string[] {
  return [
    `DROP TABLE IF EXISTS ${table}`,
    `CREATE TABLE ${table} (id BIGINT, parent BIGINT, account INT, region INT, amount INT)`,
    `INSERT INTO ${table}
     SELECT id, id * 7919 % ${rows}, id * 104729 % 500009, id * 31 % 50, id * 48271 % 9973
     FROM (SELECT a.n * 40000 + b.n * 200 + c.n AS id FROM seed a, seed b, seed c) ids WHERE id < ${rows}`,
  ];
}

export const SHORT_QUERY =
  'SELECT region, COUNT(*), SUM(amount) FROM recent WHERE amount > 1000 GROUP BY region ORDER BY 3 DESC LIMIT 5';

export const AGGREGATE = 'SELECT account, COUNT(*), SUM(amount) FROM events GROUP BY account ORDER BY 3 DESC LIMIT 10';

export const SORT = `SELECT MAX(place * region)
  FROM (SELECT region, ROW_NUMBER() OVER (ORDER BY amount, parent) AS place FROM events) ranked`;

export const JOIN = `SELECT COUNT(*), SUM(a.amount + b.amount) FROM events a JOIN events b ON a.parent = b.id`;

/** One for each of 8 clients. */
export const HEAVY_QUERIES = [AGGREGATE, SORT, AGGREGATE, JOIN, AGGREGATE, SORT, AGGREGATE, JOIN];
