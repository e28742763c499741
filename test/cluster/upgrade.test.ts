import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createLogger } from '../../src/common/log.ts';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { RpcServer } from '../../src/common/rpc/server.ts';
import { PROTOCOL_VERSION } from '../../src/common/rpc/wire.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { MIGRATIONS, migrate } from '../../src/fe/catalog/migrate.ts';
import { BackendReport, BackendService, MembershipService, Registration } from '../../src/generated/backend.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['pool', 'pool'] });
});
afterAll(() => cluster?.stop());

test('restarting the BEs one at a time fails no query and no load', async () => {
  const numbers = Array.from({ length: 300 }, (_, n) => `(${n})`);
  await cluster.query(`CREATE DATABASE d; USE d; CREATE TABLE seed (n INT); INSERT INTO seed VALUES ${numbers};
    CREATE TABLE big (n INT); CREATE TABLE log (n INT);
    ${'INSERT INTO big SELECT a.n * 300 + b.n FROM seed a, seed b;'.repeat(4)}`);
  const [reader, exporter, writer] = await Promise.all(
    [1, 2, 3].map(() => cluster.connect({ database: 'd', rowsAsArray: true })),
  );
  let written = 0;
  const steps = [
    async () => {
      const [rows] = await reader.query('SELECT COUNT(*), COUNT(DISTINCT n), MAX(n) FROM big');
      expect(rows).toEqual([[360_000, 90_000, 89_999]]);
    },
    async () => expect((await exporter.query('SELECT n FROM big WHERE n % 20 = 0'))[0]).toHaveLength(18_000),
    () => writer.query('INSERT INTO log SELECT MAX(n) FROM big').then(() => written++),
    async () => {
      expect(await streamLoad(cluster, 'd.log', '1')).toMatchObject({ Message: 'OK' });
      written++;
    },
  ];
  let restarting = true;
  const clients = steps.map(async (step) => {
    while (restarting) await step();
  });
  const restartEach = async () => {
    await waitFor('the clients', () => written > 1);
    for (const backend of cluster.backends) {
      expect(await backend.stop()).toBe(0);
      await backend.start();
      await cluster.waitForBackend(backend);
    }
    restarting = false;
  };
  await Promise.all([restartEach(), ...clients]);
  expect(await cluster.query('SELECT COUNT(*) AS n FROM log')).toEqual([{ n: written }]);
});

test('a query over external files does not fail for a BE that has just stopped', async () => {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  s3.objects.set('bucket/a.csv', Buffer.from('1\n2\n'));
  const sql = `SELECT COUNT(*) AS n FROM S3("uri" = "s3://bucket/a.csv", "s3.endpoint" = "${s3.endpoint}", "use_path_style" = "true")`;
  const clients = await Promise.all(Array.from({ length: 8 }, () => cluster.connect()));
  await cluster.backends[0].kill();
  for (const [rows] of await Promise.all(clients.map((client) => client.query(sql)))) expect(rows).toEqual([{ n: 2 }]);
});

test('a BE that speaks another protocol gets no work, and both sides are told both versions', async () => {
  const report = BackendReport.create({ protocolVersion: PROTOCOL_VERSION + 1, version: '9.9.9' });
  const mismatch = `(version 9.9.9) speaks protocol ${PROTOCOL_VERSION + 1}, and this FE speaks ${PROTOCOL_VERSION}`;
  const server = new RpcServer(cluster.token, createLogger('test', 'silent'));
  const client = new RpcClient(cluster.token);
  onTestFinished(() => server.close().then(() => client.close()));
  server.unary(BackendService.heartbeat, () => report);
  const port = await server.listen('127.0.0.1', 0);

  const registration = Registration.create({ host: '127.0.0.1', port, report });
  await expect(client.call(cluster.frontend.address, MembershipService.register, registration, {})).rejects.toThrow(
    mismatch,
  );
  await cluster.query(`ALTER SYSTEM ADD BACKEND '127.0.0.1:${port}'`);
  const row = await waitFor('a heartbeat', async () =>
    (await cluster.query('SHOW BACKENDS')).find(({ HeartbeatPort, ErrMsg }) => HeartbeatPort === port && ErrMsg),
  );
  expect(row).toMatchObject({ State: 'dead', ErrMsg: expect.stringContaining(mismatch) });
});

test('an FE stops serving a catalog that a newer one has migrated, and will not start on it', async () => {
  const db = connect(join(cluster.frontend.dataDir, 'catalog.db'));
  MIGRATIONS['999-future'] = { up: async () => {} };
  await migrate(db).finally(() => db.destroy());
  await expect(cluster.query('CREATE DATABASE late')).rejects.toThrow('written by a newer Bulkhead');
  const readiness = async () => (await fetch(`${cluster.frontend.httpUrl}/readyz`)).text();
  await waitFor('the FE to be unready', async () => (await readiness()) === 'the catalog is newer than this FE\n');
  await cluster.frontend.stop();
  await expect(cluster.frontend.start()).rejects.toThrow('written by a newer Bulkhead');
});
