import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';

test('UPDATEs and compactions on two FEs lose nothing, and neither FE shows a row that the other has deleted', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const cluster = await startCluster({ frontendFlags: ['--catalog', await postgres.createDatabase('shared')] });
  onTestFinished(() => cluster.stop());
  const second = await cluster.addFrontend();
  await cluster.query(
    'CREATE DATABASE d; CREATE TABLE d.tally (id INT, n INT); INSERT INTO d.tally VALUES (0, 0), (1, 0), (2, 0)',
  );
  const clients = [
    await cluster.connect({ rowsAsArray: true }),
    await cluster.connect({ port: second.queryPort, rowsAsArray: true }),
  ];
  const count = async (client: (typeof clients)[number], own: number) => {
    for (let round = 1; round <= 12; round++) {
      await client.query(`UPDATE d.tally SET n = n + 1 WHERE id IN (${own}, 2)`);
      if (round % 3 === 0) await client.query('ADMIN COMPACT TABLE d.tally');
      const [seen] = await client.query(`SELECT COUNT(*), MAX(IF(id = ${own}, n, 0)) FROM d.tally`);
      expect(seen).toEqual([[3, round]]);
    }
  };
  await Promise.all(clients.map(count));
  for (const client of clients) {
    expect((await client.query('SELECT n FROM d.tally ORDER BY id'))[0]).toEqual([[12], [12], [24]]);
  }
});
