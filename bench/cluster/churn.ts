import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/common/errors.ts';
import { type BackendProcess, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { markdownTable, progress } from '../support/report.ts';
import { type CheckedQuery, loadEvents, rowsOf } from './events.ts';

const ROWS = 4_000_000;
const MIN_QUERIES = 1000;
const MIN_ROUNDS = 4;
const CLIENTS = 3;
const PAUSE_MS = 500;
const QUERIES = [
  'SELECT COUNT(*), SUM(price) FROM events',
  'SELECT region, SUM(price * quantity), COUNT(*) FROM events GROUP BY region ORDER BY region',
  'SELECT COUNT(DISTINCT shop), COUNT(DISTINCT quantity) FROM events WHERE region > 2',
  'SELECT shop, SUM(price) FROM events GROUP BY shop ORDER BY 2 DESC, 1 LIMIT 10',
];

/** Kills one BE and starts it again, adds another and decommissions the oldest. */
async function churnOnce(cluster: TestCluster, members: BackendProcess[], round: number): Promise<void> {
  const victim = members[round % members.length] as BackendProcess;
  await victim.kill();
  await sleep(PAUSE_MS);
  await victim.start();
  await cluster.waitForBackend(victim);
  members.push(await cluster.addBackend('pool'));
  await sleep(PAUSE_MS);
  const oldest = members.shift() as BackendProcess;
  await cluster.query(`ALTER SYSTEM DECOMMISSION BACKEND '${oldest.address}'`);
  await cluster.waitForBackend(oldest, 'removed');
  await oldest.stop();
}

/** Counts wrong and failed aggregates while the members of their compute group keep changing. */
export async function measureChurn(): Promise<string> {
  const cluster = await startCluster({ backends: ['pool', 'pool', 'pool'] });
  try {
    const queries = await loadEvents(cluster, ROWS, QUERIES);
    const counts = { run: 0, wrong: 0, failed: 0, rounds: 0 };
    const note = (outcome: 'wrong' | 'failed', error: unknown): void => {
      counts[outcome]++;
      progress(`${outcome}: ${messageOf(error)}`);
    };
    let churning = true;
    const client = async (): Promise<void> => {
      const connection = await cluster.connect({ database: 'bench@pool' });
      while (churning) {
        const { sql, check } = queries[counts.run++ % queries.length] as CheckedQuery;
        await rowsOf(connection, sql)
          .then(check, (error) => note('failed', error))
          .catch((error) => note('wrong', error));
      }
    };
    const clients = Array.from({ length: CLIENTS }, client);
    const members = [...cluster.backends];
    try {
      while (counts.rounds < MIN_ROUNDS || counts.run < MIN_QUERIES) await churnOnce(cluster, members, counts.rounds++);
    } finally {
      churning = false;
      await Promise.all(clients);
    }
    const retried = cluster.frontend.output.split('retrying on the other backends').length - 1;
    return markdownTable(
      ['Aggregates', 'BEs killed, added and decommissioned, each', 'Retried', 'Wrong', 'Failed'],
      [[counts.run, counts.rounds, retried, counts.wrong, counts.failed]],
    );
  } finally {
    await cluster.stop();
  }
}
