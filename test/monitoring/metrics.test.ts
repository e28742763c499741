import { readFile } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { TestCluster } from '../support/cluster.ts';
import { stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';
import { scrape, startExercisedCluster } from './exercise.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startExercisedCluster();
});
afterAll(() => cluster?.stop());

/** A table row for each of Bulkhead's own metrics. */
function rowsOf(exposition: string): string[] {
  return [...exposition.matchAll(/^# HELP (bulkhead_\w+) (.*?)\.?\n# TYPE \1 (\w+)\n(.*)/gm)]
    .map(([, name, help, type, sample]) => {
      expect(sample, 'exercise.ts must give every metric a series').toContain(name);
      const labels = [...sample.matchAll(/(\w+)="/g)].flatMap(([, label]) => (label === 'le' ? [] : `\`${label}\``));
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
