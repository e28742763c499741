#!/usr/bin/env node
// Makes two large tables in Bulkhead, has the Trino of start.sh join them, and queries the result from Bulkhead.
// Usage: join.mjs s3://bucket/folder-for-results [ORDERS]
import { setTimeout as sleep } from 'node:timers/promises';

const [results, count = '20000000'] = process.argv.slice(2);
if (!results?.startsWith('s3://') || !/^\d+$/.test(count)) {
  console.error('Usage: join.mjs s3://bucket/folder-for-results [ORDERS]');
  process.exit(2);
}
const { BULKHEAD_URL = 'http://127.0.0.1:8030', BULKHEAD_USER, BULKHEAD_PASSWORD, TRINO_PORT = 8080 } = process.env;
const TRINO = { url: `http://127.0.0.1:${TRINO_PORT}`, headers: { 'X-Trino-User': 'example' } };

const quoted = (text) => `'${text.replaceAll("'", "''")}'`;

async function bulkhead(stmt) {
  const reply = await fetch(`${BULKHEAD_URL}/api/query/internal/information_schema`, {
    method: 'POST',
    headers: { authorization: `Basic ${Buffer.from(`${BULKHEAD_USER}:${BULKHEAD_PASSWORD}`).toString('base64')}` },
    body: JSON.stringify({ stmt }),
  });
  const { code, data } = await reply.json();
  if (code !== 0) throw new Error(`Bulkhead: ${data}`);
  return data.data;
}

async function trino(sql) {
  const { url, headers } = TRINO;
  const rows = [];
  let page = await (await fetch(`${url}/v1/statement`, { method: 'POST', headers, body: sql })).json();
  for (; ; page = await (await fetch(page.nextUri, { headers })).json()) {
    if (page.error) throw new Error(`Trino: ${page.error.message}`);
    rows.push(...(page.data ?? []));
    if (!page.nextUri) return { rows, stats: page.stats };
  }
}

async function step(what, work) {
  const start = performance.now();
  const result = await work();
  console.log(`${what}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
  return result;
}

await step(`Bulkhead makes ${count} orders and as many payments, and refunds some`, async () => {
  await bulkhead('CREATE DATABASE IF NOT EXISTS large_joins');
  await bulkhead(`CREATE OR REPLACE TABLE large_joins.orders AS
    SELECT number AS id, number % 100000 AS customer, number % 5 AS region FROM NUMBERS(${count})`);
  await bulkhead(`CREATE OR REPLACE TABLE large_joins.payments AS
    SELECT number * 7919 % ${count} AS order_id, number % 9973 AS cents FROM NUMBERS(${count})`);
  await bulkhead('DELETE FROM large_joins.payments WHERE cents < 10');
});

while ((await trino('SELECT * FROM system.runtime.nodes WHERE NOT coordinator')).rows.length < 2) await sleep(1000);
await trino(`CREATE SCHEMA IF NOT EXISTS lake.results WITH (location = ${quoted(results)})`);
await trino('DROP TABLE IF EXISTS lake.results.spending');
const { rows, stats } = await step('Trino joins them', () =>
  trino(`CREATE TABLE lake.results.spending AS
    SELECT customer, region, COUNT(*) AS payments, SUM(cents) AS cents
    FROM bulkhead.large_joins.orders JOIN bulkhead.large_joins.payments ON order_id = id
    GROUP BY customer, region`),
);
console.log(`It read ${stats.processedRows} rows and wrote ${rows[0]}, on ${stats.nodes} nodes.`);

const properties = {
  type: 'iceberg',
  'iceberg.catalog.type': 'rest',
  uri: `http://127.0.0.1:${Number(TRINO_PORT) + 3}`,
  's3.endpoint': process.env.AWS_ENDPOINT_URL,
  's3.region': process.env.AWS_REGION,
  's3.access_key': process.env.AWS_ACCESS_KEY_ID,
  's3.secret_key': process.env.AWS_SECRET_ACCESS_KEY,
  use_path_style: 'true',
};
await bulkhead('DROP CATALOG IF EXISTS trino_results');
const pairs = Object.entries(properties).map((pair) => pair.map(quoted).join(' = '));
await bulkhead(`CREATE CATALOG trino_results PROPERTIES (${pairs})`);
const byRegion = await step('Bulkhead queries the result', () =>
  bulkhead(`SELECT region, SUM(payments), SUM(cents) FROM trino_results.results.spending
    GROUP BY region ORDER BY region`),
);
console.table(byRegion.map(([region, payments, cents]) => ({ region, payments, cents })));

// Each payment has one order, whose region follows from its id, so this needs no join.
const expected = await bulkhead(`SELECT order_id % 5 AS region, COUNT(*), SUM(cents) FROM large_joins.payments
  GROUP BY region ORDER BY region`);
if (`${byRegion}` !== `${expected}`) throw new Error(`The totals should be ${JSON.stringify(expected)}`);
console.log('The totals are right.');
