/** Group commits from two FEs to one key table, on PostgreSQL. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';
import { put } from '../support/stream-load.ts';

const WRITERS = 16;
const ROUNDS = 12;

test('no write is lost or doubled, whichever FE and BE it meets', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const frontendFlags = ['--catalog', await postgres.createDatabase('shared')];
  const cluster = await startCluster({ backends: ['g', 'g'], frontendFlags });
  onTestFinished(() => cluster.stop());
  const frontends = [cluster.frontend, await cluster.addFrontend()];
  await cluster.query('CREATE DATABASE d; USE d; CREATE TABLE sums (k INT, total INT SUM) AGGREGATE KEY (k)');

  const insert = async (port: number): Promise<void> => {
    const connection = await cluster.connect({ port });
    for (let round = 0; round < ROUNDS; round++) await connection.query(`INSERT INTO d.sums VALUES (${round % 3}, 1)`);
  };
  // Both FEs are sent each label.
  const load = async (url: string): Promise<string[]> => {
    const send = (n: number) =>
      put(`${url}/api/d/sums/_stream_load`, '9\t1', { label: `l${n}`, 'content-length': '3' });
    return (await Promise.all(Array.from({ length: WRITERS }, (_, n) => send(n)))).map(({ Status }) => Status);
  };
  const [statuses] = await Promise.all([
    Promise.all(frontends.map(({ httpUrl }) => load(httpUrl))),
    ...frontends.flatMap(({ queryPort }) => Array.from({ length: WRITERS }, () => insert(queryPort))),
  ]);
  expect(statuses.flat().sort()).toEqual(
    ['Label Already Exists', 'Success'].flatMap((one) => Array(WRITERS).fill(one)),
  );

  await sleep(2000);
  await cluster.query('SET GLOBAL thin_history_after_second = 1; SET GLOBAL label_keep_max_num = 1; ADMIN CLEAN TRASH');
  expect((await cluster.query('SHOW STREAM LOAD')).length).toBeLessThan(WRITERS);
  const each = (2 * WRITERS * ROUNDS) / 3;
  const totals = await cluster.query('SELECT /*+ SET_VAR(disable_file_cache = true) */ total FROM sums ORDER BY k');
  expect(totals.map(({ total }) => total)).toEqual([each, each, each, WRITERS]);
});
