/** Queries a second for key lookups and small aggregates on the TPC-H-style tables, each with literals of its own. */
import type { DuckDBConnection } from '@duckdb/node-api';
import type { TestCluster } from '../../test/support/cluster.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows } from '../support/duckdb.ts';
import { seededRandom } from '../support/random.ts';
import { figure, markdownTable, progress } from '../support/report.ts';
import { median } from '../support/statistics.ts';

const CONNECTIONS = [1, 32];
const TURN_MS = 1000;
/** V8 needs some thousands of queries to compile their path. */
const WARM_UP_MS = 4000;
const CHECKED_ANSWERS = 20;
/** At scale 1. */
const ORDERS = 1_500_000;

const QUERIES: Record<string, { sql: string; values(key: number): number[] }> = {
  'Key lookup': {
    sql: 'SELECT o_custkey, o_totalprice, o_orderdate, o_orderstatus FROM orders WHERE o_orderkey = ?',
    values: (key) => [key],
  },
  'Small aggregate': {
    sql: `SELECT l_returnflag, COUNT(*), SUM(l_extendedprice) FROM lineitem
      WHERE l_orderkey BETWEEN ? AND ? GROUP BY l_returnflag ORDER BY l_returnflag`,
    values: (key) => [key, key + 1000],
  },
};

/** Only the first 8 of every 32 keys are used. */
const orderKey = (order: number): number => Math.floor(order / 8) * 32 + (order % 8) + 1;

type Client = (values: number[]) => Promise<unknown[][]>;
type Connect = (sql: string, prepared: boolean) => Promise<Client>;

const inlined = (sql: string, values: number[]): string =>
  values.reduce((text, value) => text.replace('?', String(value)), sql);

function toBulkhead(cluster: TestCluster): Connect {
  return async (sql, prepared) => {
    const connection = await cluster.connect({ database: 'tpch', rowsAsArray: true });
    return async (values) =>
      (await (prepared ? connection.execute(sql, values) : connection.query(inlined(sql, values))))[0] as unknown[][];
  };
}

function toDuckdb(connect: () => Promise<DuckDBConnection>): Connect {
  return async (sql, prepared) => {
    const connection = await connect();
    if (!prepared) return (values) => duckdbRows(connection, inlined(sql, values));
    const statement = await connection.prepare(sql);
    return async (values) => {
      statement.bind(values);
      return (await statement.runAndReadAll()).getRowsJson();
    };
  };
}

async function queriesPerSecond(clients: Client[], draw: () => number[], durationMs: number): Promise<number> {
  const startMs = performance.now();
  let count = 0;
  const repeat = async (client: Client): Promise<void> => {
    for (; performance.now() < startMs + durationMs; count++) await client(draw());
  };
  await Promise.all(clients.map(repeat));
  return (1000 * count) / (performance.now() - startMs);
}

/** Bulkhead's median, then DuckDB's. They take turns, so that noise falls on both. */
async function compare(sides: Client[][], draw: () => number[], runs: number): Promise<number[]> {
  const rates = sides.map((): number[] => []);
  for (let run = 0; run < runs; run++) {
    for (const [side, clients] of sides.entries()) rates[side]?.push(await queriesPerSecond(clients, draw, TURN_MS));
  }
  return rates.map(median);
}

export async function lookupTable(
  cluster: TestCluster,
  connectToDuckdb: () => Promise<DuckDBConnection>,
  runs: number,
): Promise<string> {
  const random = seededRandom(8);
  const rows: string[][] = [];
  for (const [name, { sql, values }] of Object.entries(QUERIES)) {
    const draw = (): number[] => values(orderKey(Math.floor(random() * ORDERS)));
    for (const prepared of [false, true]) {
      const open = (connect: Connect): Promise<Client[]> =>
        Promise.all(Array.from({ length: Math.max(...CONNECTIONS) }, () => connect(sql, prepared)));
      const sides = [await open(toBulkhead(cluster)), await open(toDuckdb(connectToDuckdb))];
      for (let check = 0; check < CHECKED_ANSWERS; check++) {
        const drawn = draw();
        const [ours = [], theirs = []] = await Promise.all(sides.map(([client]) => client?.(drawn)));
        assertSameAnswer(name, ours, theirs);
      }
      await queriesPerSecond(sides[0] ?? [], draw, WARM_UP_MS);
      for (const count of CONNECTIONS) {
        const chosen = sides.map((clients) => clients.slice(0, count));
        const [ours = 0, theirs = 0] = await compare(chosen, draw, runs);
        const form = prepared ? 'prepared' : 'text';
        rows.push([name, form, `${count}`, figure(ours), figure(theirs), `${figure(ours / theirs)}x`]);
        progress(rows.at(-1)?.join(', ') ?? '');
      }
    }
  }
  return markdownTable(['Query', 'Sent as', 'Connections', 'Bulkhead, a second', 'DuckDB, Parquet', 'Ratio'], rows);
}
