/** Batches from MariaDB's JDBC driver, in each of the ways that it sends them. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { useCluster } from '../load/support.ts';
import { ROOT_PASSWORD } from '../support/cluster.ts';

const own = useCluster();

const ROWS = 500;
const FAILED = -3;

/** With the counts that the driver gives for a good row and then a bad one. */
const WAYS: [table: string, commits: 'auto' | 'commit', options: string, counts: number[]][] = [
  ['bulk', 'auto', 'useBulkStmts=true', [FAILED, FAILED]],
  ['bulk_prepared', 'auto', 'useBulkStmts=true&useServerPrepStmts=true', [FAILED, FAILED]],
  ['bulk_committed', 'commit', 'useBulkStmts=true', [FAILED, FAILED]],
  ['rewritten', 'auto', 'rewriteBatchedStatements=true', [FAILED, FAILED]],
  ['texts', 'commit', 'useBulkStmts=false', [1, FAILED]],
  ['prepared', 'commit', 'useServerPrepStmts=true', [1, FAILED]],
];

test('a batch is one write, and a bad row fails the batch that has it', async () => {
  const { cluster } = own;
  for (const [table] of WAYS) await cluster.query(`CREATE TABLE ${table} (id INT, note VARCHAR(16), at DATETIME(3))`);

  const url = `jdbc:mariadb://127.0.0.1:${cluster.frontend.queryPort}/d?user=root&password=${ROOT_PASSWORD}`;
  const program = ['-cp', '/usr/share/java/mariadb-java-client.jar', 'test/external/clients/Batch.java'];
  const running = promisify(execFile)('java', [...program, url, `${ROWS}`]);
  running.child.stdin?.end(WAYS.map((way) => way.slice(0, 3).join(' ')).join('\n'));
  const { stdout } = await running;
  expect(stdout.trim().split('\n')).toEqual(WAYS.map(([, , , counts]) => `${ROWS} 1366 [${counts.join(', ')}]`));

  for (const [table] of WAYS) {
    const [found] = await cluster.query(
      `SELECT COUNT(*) n, SUM(note = CONCAT('it''s \\\\ ', id)) notes, MAX(at) at FROM ${table}`,
    );
    expect([found.n, Number(found.notes), found.at]).toEqual([ROWS, ROWS, '2024-02-29 01:02:03.004']);
  }
  // A good row that was answered is written before the bad one is tried, and then rolled back.
  const undone = WAYS.filter(([, , , [first]]) => first !== FAILED);
  expect(await own.files()).toHaveLength(WAYS.length + undone.length);
});
