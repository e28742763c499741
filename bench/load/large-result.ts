import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, stat } from 'node:fs/promises';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';
import { startMariadb } from '../../test/support/mariadb-server.ts';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';
import { curlCsv } from './curl.ts';
import { createEvents, eventsCsv } from './events.ts';

/** The client prints each row as it arrives, and in as many bytes as the CSV file has it. */
async function fetchAll(login: string[], expectedBytes: number): Promise<void> {
  const query = ['--no-defaults', ...login, '--quick', '--batch', '--raw', '-N', '-e', 'SELECT * FROM bench.sent'];
  const counter = spawn('bash', ['-c', 'set -o pipefail; mariadb "$@" | wc -c', 'bash', ...query], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [output, [code]] = await Promise.all([counter.stdout.toArray(), once(counter, 'close')]);
  const bytes = Number(output.join(''));
  if (code !== 0 || bytes !== expectedBytes)
    throw new Error(`The client printed ${bytes} bytes instead of ${expectedBytes}`);
}

async function peakMegabytes(pid: number): Promise<number> {
  return Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1000;
}

/** One client reads the same table from Bulkhead and from MariaDB, which has the advantage of a Unix socket. */
export async function largeResult(cluster: TestCluster, rows: number, runs: number): Promise<string> {
  const path = await eventsCsv(rows);
  const { size } = await stat(path);
  await cluster.query(createEvents('sent'));
  await curlCsv(cluster, 'sent', path);
  const mariadb = await startMariadb();
  try {
    await mariadb.connection.query('CREATE DATABASE bench');
    await mariadb.connection.query(`${createEvents('bench.sent')} ENGINE = MyISAM`);
    await mariadb.connection.query("LOAD DATA INFILE ? INTO TABLE bench.sent FIELDS TERMINATED BY ','", [path]);
    const ourLogin = ['-h127.0.0.1', `-P${cluster.frontend.queryPort}`, '-uroot', `-p${ROOT_PASSWORD}`];
    const theirLogin = [`--socket=${mariadb.connection.config.socketPath}`, '-uroot'];
    const [ours, theirs]: [number[], number[]] = [[], []];
    for (let run = 0; run < runs; run++) {
      ours.push(await timeMs(() => fetchAll(ourLogin, size)));
      theirs.push(await timeMs(() => fetchAll(theirLogin, size)));
    }
    const [oursMs, theirsMs] = [median(ours), median(theirs)];
    const cells = [oursMs / 1000, theirsMs / 1000, await peakMegabytes(cluster.frontend.pid)].map(figure);
    return markdownTable(
      ['Result', 'Bulkhead, s', 'MariaDB, s', "FE's peak memory, MB", 'Our speed'],
      [[`${rows} rows`, ...cells, `${figure(theirsMs / oursMs)}x`]],
    );
  } finally {
    await mariadb.stop();
  }
}
