import { afterAll, beforeAll, expect, test } from 'vitest';
import { Command } from '../../src/common/mysql/protocol.ts';
import { testCarriedTraffic } from '../support/carried-traffic.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { rawClient } from '../support/raw-mysql.ts';
import { createNumbers } from '../support/stalled-query.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['g', 'g'] });
  await createNumbers(cluster);
});
afterAll(() => cluster.stop());

testCarriedTraffic(() => cluster);

test('commands that are sent during a large result are answered after it', async () => {
  await cluster.query('CREATE USER eager; GRANT ADMIN_PRIV ON *.*.* TO eager');
  const client = await rawClient(cluster.frontend.queryPort);
  await client.logIn('eager');
  client.command(Command.QUERY, "SELECT REPEAT('x', 2000) FROM my_db.spread LIMIT 20000");
  client.command(Command.PING);
  // A count, a column and an EOF come before the rows.
  for (let packets = 0; packets < 3 + 20_000; packets++) {
    await client.read();
    if (packets === 2000) client.command(Command.STATISTICS);
  }
  expect([(await client.read())[0], (await client.read())[0]]).toEqual([0xfe, 0]);
  expect(String(await client.read())).toContain('Uptime');
  client.socket.destroy();
});
