import { afterAll, beforeAll, expect, test } from 'vitest';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { Databases } from '../../src/fe/catalog/databases.ts';
import { beginJob } from '../../src/fe/catalog/load-jobs.ts';
import { FrontendProcess, startCluster, type TestCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let cluster: TestCluster;
let url: string;

beforeAll(async () => {
  postgres = await startPostgres();
  url = await postgres.createDatabase('shared');
  cluster = await startCluster({ backends: ['g'], frontendFlags: ['--catalog', url] });
  await cluster.query(`CREATE DATABASE d; CREATE TABLE d.t AS SELECT 1 AS n; CREATE USER ann;
    GRANT SELECT_PRIV ON d.* TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP g TO ann`);
});
afterAll(async () => {
  await cluster.stop();
  await postgres.stop();
});

const values = async () => (await cluster.query('SELECT n FROM d.t ORDER BY n')).map(({ n }) => n);
const isCleanUpOff = async () => (await cluster.query('SELECT @@disable_clean_up AS off'))[0].off === 1;
const reconnected = () => waitFor('the catalog', () => cluster.query('SELECT 1').catch(() => false));

test('an FE follows a replica that lagged: later writes and revokes take effect, and clean-up stops', async () => {
  const other = await Catalog.open(connect(url));
  const description = { user: 'root', tables: ['t'], comment: '', timeoutSeconds: 1, maxFilterRatio: 0 };
  const job = { database: 'd', label: 'cut', type: 'STREAM', frontend: cluster.frontend.address, description } as const;
  await other.write([], (tx) => beginJob(tx, job)).finally(() => other.close());
  const failOver = await postgres.laggingReplica();
  await cluster.query(`INSERT INTO d.t VALUES (2); INSERT INTO d.t VALUES (3); CREATE TABLE d.lost (n INT);
    ALTER TABLE d.t ADD COLUMN extra INT; CREATE USER lost; CREATE WORKLOAD GROUP lost FOR g PROPERTIES ('cpu_weight' = '3')`);
  const [ann, lost] = await Promise.all(['ann', 'lost'].map((user) => cluster.connect({ user })));
  // Often enough for its plan to be kept.
  for (let run = 0; run < 3; run++) expect(await values()).toEqual([1, 2, 3]);

  await failOver();
  await reconnected();
  expect(await values()).toEqual([1]);
  expect(await isCleanUpOff()).toBe(true);
  expect(cluster.frontend.output).toContain('the catalog has gone back in time');
  await expect(cluster.query('SELECT * FROM d.lost')).rejects.toMatchObject({ errno: 1146 });
  await expect(lost.query('SELECT 1')).rejects.toThrow(/closed/);
  expect((await ann.query('SELECT * FROM d.t'))[0]).toEqual([{ n: 1 }]);

  await cluster.query(`INSERT INTO d.t VALUES (4); REVOKE SELECT_PRIV ON d.* FROM ann;
    CREATE WORKLOAD GROUP later FOR g PROPERTIES ('cpu_weight' = '3')`);
  expect(await streamLoad(cluster, 'd.t', '5', { label: 'cut' })).toMatchObject({ Status: 'Success' });
  expect(await values()).toEqual([1, 4, 5]);
  await expect(ann.query('SELECT * FROM d.t')).rejects.toMatchObject({ errno: 1142 });
  const metrics = async () => (await fetch(`${cluster.backends[0].httpUrl}/metrics`)).text();
  await expect.poll(metrics).toContain('workload_group="later"');
});

test('it also does when others have taken the counter past what it knew', async () => {
  await cluster.query('SET GLOBAL disable_clean_up = false');
  const failOver = await postgres.laggingReplica();
  await cluster.query('CREATE USER eve; INSERT INTO d.t VALUES (6)');
  const eve = await cluster.connect({ user: 'eve' });
  expect(await values()).toEqual([1, 4, 5, 6]);
  // A frozen FE must not hold the writers' lock, and the end of the server sees to that.
  cluster.frontend.pause();
  await failOver();
  const unaware = await Catalog.open(connect(url));
  const databases = await Databases.open(unaware);
  for (let index = 0; index < 50; index++) await databases.createDatabase(`d${index}`, false);
  await unaware.close();
  cluster.frontend.resume();

  await reconnected();
  expect(await values()).toEqual([1, 4, 5]);
  expect(await cluster.query("SHOW DATABASES LIKE 'd%'")).toHaveLength(51);
  expect(await isCleanUpOff()).toBe(true);
  await expect(eve.query('SELECT 1')).rejects.toThrow(/closed/);
});

test('an FE that was down notices as it starts', async () => {
  await cluster.query('SET GLOBAL disable_clean_up = false');
  const failOver = await postgres.laggingReplica();
  await cluster.query('CREATE DATABASE lost');
  await cluster.frontend.stop();
  await failOver();
  await cluster.frontend.start();
  expect(await isCleanUpOff()).toBe(true);
});

test('restarts that lose nothing leave clean-up on', async () => {
  await cluster.query('SET GLOBAL disable_clean_up = false');
  await postgres.halt();
  await postgres.start();
  await reconnected();
  await cluster.frontend.stop();
  await cluster.frontend.start();
  expect(await isCleanUpOff()).toBe(false);
});

test('a write that rests on lost ones is refused, and only the first FE to notice stops clean-up', async () => {
  const location = await postgres.createDatabase('fenced');
  const [first, second] = [await Catalog.open(connect(location)), await Catalog.open(connect(location))];
  const failOver = await postgres.laggingReplica();
  await first.write([], async () => {});
  await second.refresh();
  await failOver();
  await expect(first.write([], async () => {})).rejects.toThrow('gone back in time');
  await first.refresh();
  const settings = await first.write([], (tx) => tx.deleteFrom('global_variables').returningAll().execute());
  expect(settings).toEqual([{ name: 'disable_clean_up', value: 'true' }]);
  await second.refresh();
  expect(await second.read((tx) => tx.selectFrom('global_variables').selectAll().execute())).toEqual([]);
  await Promise.all([first.close(), second.close()]);
});

test('a second FE is kept out of the data folder', async () => {
  const second = new FrontendProcess(
    ['fe', '--storage', cluster.storageUrl],
    cluster.frontend.dataDir,
    { queryPort: 0, httpPort: 0, rpcPort: 0 },
    cluster.frontend.spec,
  );
  await expect(second.start()).rejects.toThrow('Another FE is using');
});
