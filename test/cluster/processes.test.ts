import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { createNumbers, runningFragments, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster();
  await createNumbers(cluster);
  await cluster.query(`CREATE ROLE staff; CREATE USER ann DEFAULT ROLE staff; CREATE USER bob DEFAULT ROLE staff;
    GRANT SELECT ON my_db.* TO ROLE staff; GRANT USAGE ON COMPUTE GROUP '%' TO ROLE staff`);
});
afterAll(() => cluster.stop());

const idle = () => waitFor('the BE to stop working', async () => (await runningFragments(cluster)) === 0);

test('users see and kill only their own queries', async () => {
  const [ann, annAgain, bob] = await Promise.all(['ann', 'ann', 'bob'].map((user) => cluster.connect({ user })));
  const running = await stallQuery(ann);
  const [seen] = await annAgain.query('SHOW FULL PROCESSLIST');
  expect(seen.map((row) => row.User)).toEqual(['ann', 'ann']);
  const { QueryId, Info, ComputeGroup } = seen.find((row) => row.Id === ann.threadId);
  expect([Info, ComputeGroup]).toEqual([expect.stringContaining('my_db.numbers'), 'default_compute_group']);
  expect((await bob.query('SHOW PROCESSLIST'))[0]).toMatchObject([{ User: 'bob', CurrentConnected: 'Yes' }]);
  for (const kill of [`KILL ${ann.threadId}`, `KILL QUERY ${ann.threadId}`, `KILL QUERY '${QueryId}'`]) {
    await expect(bob.query(kill)).rejects.toMatchObject({ errno: 1094 });
  }
  expect(await runningFragments(cluster)).toBe(1);

  await annAgain.query(`KILL QUERY '${QueryId}'`);
  await idle();
  await expect(running.finish()).rejects.toMatchObject({ errno: 1317 });
  await ann.query('SELECT 1');
});

test("an admin can close anyone's connection", async () => {
  const ann = await cluster.connect({ user: 'ann' });
  const running = await stallQuery(ann);
  await cluster.query(`KILL ${ann.threadId}`);
  await idle();
  await expect(running.finish()).rejects.toMatchObject({ fatal: true });
});

test('a closed socket ends its query', async () => {
  const client = await cluster.connect();
  await stallQuery(client);
  client.connection.stream.destroy();
  await idle();
});

test('query_timeout ends a query, and net_write_timeout a client that stops reading', async () => {
  // On a slow machine it times out before its first row, which is as good.
  const timed = await stallQuery(await cluster.connect(), '/*+ SET_VAR(query_timeout = 1) */').catch((error) => ({
    finish: () => Promise.reject(error),
  }));
  const unread = await stallQuery(await cluster.connect(), '/*+ SET_VAR(net_write_timeout = 1) */');
  await idle();
  await expect(timed.finish()).rejects.toMatchObject({ errno: 3024 });
  await expect(unread.finish()).rejects.toMatchObject({ fatal: true });
});

test('SIGTERM lets a running query finish', async () => {
  const running = await stallQuery(await cluster.connect());
  const stopped = cluster.frontend.stop();
  await waitFor('the FE to be unready', async () => (await fetch(`${cluster.frontend.httpUrl}/readyz`)).status === 503);
  expect(await running.finish()).toBe(STALLED_ROWS);
  expect(await stopped).toBe(0);
  await cluster.frontend.start();
});

test('a BE cancels the work of an FE that was killed, and serves the next one', async () => {
  await stallQuery(await cluster.connect());
  await cluster.frontend.kill();
  await idle();
  await cluster.frontend.start();
  expect(await cluster.query('SELECT MAX(n) AS most FROM my_db.numbers WHERE n < 7')).toEqual([{ most: 6 }]);
});
