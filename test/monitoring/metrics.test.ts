import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { Registry } from 'prom-client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createStatusServer } from '../../src/common/status-server.ts';
import { ROOT_PASSWORD, type TestCluster } from '../support/cluster.ts';
import { stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';
import { METRICS_TOKEN, scrape, startExercisedCluster } from './exercise.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startExercisedCluster();
});
afterAll(() => cluster?.stop());

/** A table row for each of Bulkhead's own metrics. */
function rowsOf(exposition: string): string[] {
  return [...exposition.matchAll(/^# HELP (bulkhead_\w+) (.*?)\.?\n# TYPE \1 (\w+)\n(.*)/gm)]
    .map(([, name, help, type, sample]) => {
      // These need Kafka, so test/external has their series.
      const needsKafka = name.includes('routine_load');
      if (!needsKafka) expect(sample, 'exercise.ts must give every metric a series').toContain(name);
      const labels = [...(needsKafka ? 'database="" routine_load=""' : sample).matchAll(/(\w+)="/g)].flatMap(
        ([, label]) => (label === 'le' ? [] : `\`${label}\``),
      );
      return `| \`${name}\` | ${type} | ${labels.join(', ')} | ${help} |`;
    })
    .sort();
}

test('docs/monitoring.md lists the metrics; `npx vitest run test/monitoring -u` rewrites the list', async () => {
  const [fe, be] = (await Promise.all([cluster.frontend, cluster.backends[0]].map(scrape))).map(rowsOf);
  const shared = fe.filter((row) => be.includes(row));
  const own = (rows: string[]) => rows.filter((row) => !shared.includes(row));
  const sections = Object.entries({ 'Every process': shared, FE: own(fe), BE: own(be) }).map(
    ([title, rows]) => `### ${title}\n\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n${rows.join('\n')}\n`,
  );
  const [introduction] = (await readFile('docs/monitoring.md', 'utf8')).split('### Every process');
  await expect(introduction + sections.join('\n')).toMatchFileSnapshot('../../docs/monitoring.md');
});

/** `lines` follow the path on the request's first line. */
async function statusOf({ ports }: { ports: { httpPort: number } }, ...lines: string[]): Promise<number> {
  const socket = connect(ports.httpPort, '127.0.0.1');
  socket.write(`GET /metrics ${lines.join('\r\n')}\r\nConnection: close\r\n\r\n`);
  const reply = Buffer.concat(await socket.toArray()).toString();
  const status = Number(reply.split(' ')[1]);
  expect(reply.includes('bulkhead_ready')).toBe(status === 200);
  return status;
}

const LOCAL = ['HTTP/1.1', 'Host: localhost:1'];
const basic = (login: string) => `Authorization: Basic ${btoa(login)}`;

test("through a proxy on the same host, the metrics need an admin's login", async () => {
  await cluster.query('CREATE USER reader; GRANT SELECT_PRIV ON *.* TO reader');
  const proxied = [...LOCAL, 'X-Forwarded-For: 127.0.0.1'];
  for (const server of [cluster.frontend, cluster.backends[0]]) {
    for (const [lines, status] of [
      [LOCAL, 200],
      [['HTTP/1.1', 'Host: [::1]:1'], 200],
      [['HTTP/1.0', 'Host: 127.0.0.1'], 401],
      [['HTTP/1.1', 'Host: db.example'], 401],
      [[...LOCAL, 'Via: 1.1 proxy'], 401],
      [proxied, 401],
      [[...proxied, `Authorization: Bearer ${cluster.token}`], 401],
      [[...proxied, basic('root:wrong')], 401],
      [[...proxied, basic('reader:')], 403],
      [[...proxied, basic(`root:${ROOT_PASSWORD}`)], 200],
    ] as const) {
      expect(await statusOf(server, ...lines), lines.join()).toBe(status);
    }
  }
});

test('a token opens the metrics with no FE, and closes them to loopback', async () => {
  const backend = await cluster.addBackend({ register: false, env: { BULKHEAD_METRICS_TOKEN: METRICS_TOKEN } });
  expect(await statusOf(backend, ...LOCAL, `Authorization: Bearer ${METRICS_TOKEN}`)).toBe(200);
  expect(await statusOf(backend, ...LOCAL, 'Authorization: Bearer other')).toBe(401);
  expect(await statusOf(backend, ...LOCAL)).toBe(401);
  expect(await statusOf(backend, ...LOCAL, basic(`root:${ROOT_PASSWORD}`))).toBe(503);
  await backend.kill();
});

test.each([
  ['::ffff:127.0.0.1', false, 200],
  ['192.0.2.1', false, 401],
  ['127.0.0.1', true, 401],
])('a request injected as from %s, with --console-hosts %s, gets %d', async (remoteAddress, mayHaveProxy, status) => {
  const server = createStatusServer(new Registry(), () => undefined, { mayHaveProxy, requireAdmin: async () => {} });
  expect((await server.inject({ url: '/metrics', remoteAddress })).statusCode).toBe(status);
});

test("a dropped workload group's series go, even if its last query ends afterwards", async () => {
  const servers = [cluster.frontend, cluster.backends[0]];
  const statistic = "SELECT * FROM information_schema.file_cache_statistics WHERE METRIC_NAME = 'total_read_counts'";
  const lookups = async () => Number((await cluster.query(statistic))[0].METRIC_VALUE);
  await cluster.query("ALTER WORKLOAD GROUP acme PROPERTIES ('big_query_scan_rows_limit' = '0')");
  const running = await stallQuery(await cluster.connect(), '/*+ SET_VAR(workload_group = acme) */');
  const before = await lookups();
  for (const server of servers) expect(await scrape(server)).toContain('workload_group="acme"');
  await cluster.query('DROP WORKLOAD GROUP acme');
  await running.finish();
  for (const server of servers) await waitFor('the series to go', async () => !(await scrape(server)).includes('acme'));
  expect(await lookups()).toBeGreaterThanOrEqual(before);
  expect(await scrape(cluster.frontend)).toContain('workload_group="normal"');
});

test('those of a renamed compute group, a removed BE and a dropped compute group go too', async () => {
  const [backend] = cluster.backends;
  await cluster.query('ALTER SYSTEM RENAME COMPUTE GROUP bi renamed; SELECT SUM(n) FROM my_db.numbers');
  expect(await scrape(cluster.frontend)).not.toContain('"bi"');
  await waitFor('the BE to hear of it', () => backend.metric('bulkhead_be_info', { compute_group: 'renamed' }));
  expect(await cluster.frontend.metric('bulkhead_fe_backend_up', { backend: backend.address })).toBe(1);

  await cluster.query(`ALTER SYSTEM DROP BACKEND '${backend.address}'`);
  expect(await scrape(cluster.frontend)).not.toContain(backend.address);
  await cluster.query('DROP COMPUTE GROUP renamed');
  expect(await scrape(cluster.frontend)).not.toContain('renamed');
});
