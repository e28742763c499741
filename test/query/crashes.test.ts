import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { threadsOf } from '../support/isolation.ts';
import { waitFor } from '../support/wait.ts';

const NUMBERS = Array.from({ length: 5000 }, (_, number) => `(${number})`);
const ENDLESS = 'SELECT MAX(a.n * b.n % (c.n + 1)) FROM t a, t b, t c';

let cluster: TestCluster;

beforeAll(async () => {
  const backend = { launcher: ['prlimit', '--core=0'] };
  cluster = await startCluster({ backends: [backend, backend] });
  await cluster.query(`CREATE DATABASE d; USE d; CREATE TABLE t (n INT); INSERT INTO t VALUES ${NUMBERS}`);
  await cluster.query('CREATE WORKLOAD GROUP doomed');
});
afterAll(() => cluster.stop());

test.each([
  ['SIGSEGV', `${ENDLESS} WHERE a.n < b.n + c.n`],
  ['SIGABRT', `${ENDLESS} WHERE MD5(a.n + b.n + c.n) > ''`],
])('a query whose thread gets %s takes down only that BE', async (signal, sql) => {
  const client = await cluster.connect({ database: 'd' });
  await client.query("SET workload_group = 'doomed'");
  const outcome = client.query(sql).catch((error) => error.message);
  const victim = await waitFor('the query to be well under way', async () => {
    for (const backend of cluster.backends) {
      const seconds = await backend.metric('bulkhead_be_workload_cpu_seconds_total', { workload_group: 'doomed' });
      if (seconds > 0.2) return backend;
    }
  });
  const isBusy = ({ name, state }) => name === 'wg:doomed' && state === 'R';
  // Linux gives a signal that names a thread to that thread.
  process.kill((await waitFor('its thread', () => threadsOf(victim.pid).find(isBusy))).id, signal);

  expect(await outcome).toContain(`The query crashed backend ${victim.address}`);
  await expect(client.query(sql)).rejects.toThrow('refused for 60 s because it crashed a backend');
  expect(await cluster.query('SELECT MAX(n) AS n FROM t')).toEqual([{ n: NUMBERS.length - 1 }]);
  await cluster.waitForBackend(victim, 'dead');
  expect(victim.output).toContain('a query crashed the engine');
  await victim.kill();
  await victim.start();
  await cluster.waitForBackend(victim);
});
