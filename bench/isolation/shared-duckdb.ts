/** The same load on one DuckDB, over tables in memory and with no network in the way. Prints the latency as JSON. */
import { setTimeout as sleep } from 'node:timers/promises';
import { duckdbRows, openDuckdb } from '../support/duckdb.ts';
import { CREATE_SEED, createEvents, EVENT_ROWS, HEAVY_QUERIES } from './data.ts';
import { type Connect, runService, SETTLE_MS, startBatch } from './load.ts';

const [samples, recentRows] = process.argv.slice(2).map(Number) as [number, number];
const instance = await openDuckdb();
const connect: Connect = async () => {
  const connection = await instance.connect();
  return { query: (sql) => duckdbRows(connection, sql), close: () => connection.interrupt() };
};

const loader = await connect();
for (const sql of [...CREATE_SEED, ...createEvents('events', EVENT_ROWS), ...createEvents('recent', recentRows)]) {
  await loader.query(sql);
}
const stop = await startBatch(connect, HEAVY_QUERIES);
await sleep(SETTLE_MS);
console.log(JSON.stringify(await runService(connect, samples)));
stop();
