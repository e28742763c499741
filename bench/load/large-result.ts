import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, stat } from 'node:fs/promises';
import { connect } from 'node:net';
import { type ConnectionOptions, createConnection } from 'mysql2/promise';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';
import { startMariadb } from '../../test/support/mariadb-server.ts';
import { figure, markdownTable } from '../support/report.ts';
import { alternate } from './alternate.ts';
import { curlLoad } from './curl.ts';
import { createEvents, eventsCsv } from './events.ts';

const QUERY = 'SELECT * FROM bench.sent';

/** The client prints each row as it arrives, and in as many bytes as the CSV file has it. */
async function fetchAll(login: string[], expectedBytes: number): Promise<void> {
  const query = ['--no-defaults', ...login, '--quick', '--batch', '--raw', '-N', '-e', QUERY];
  const counter = spawn('bash', ['-c', 'set -o pipefail; mariadb "$@" | wc -c', 'bash', ...query], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [output, [code]] = await Promise.all([counter.stdout.toArray(), once(counter, 'close')]);
  const bytes = Number(output.join(''));
  if (code !== 0 || bytes !== expectedBytes)
    throw new Error(`The client printed ${bytes} bytes instead of ${expectedBytes}`);
}

/** Sends the query and a goodbye, and only counts the reply's bytes, so that the server alone sets the pace. */
export async function drain(options: ConnectionOptions, leastBytes: number): Promise<void> {
  const socket = options.socketPath ? connect(options.socketPath) : connect(options.port as number, '127.0.0.1');
  (await createConnection({ ...options, stream: socket })).on('error', () => {});
  const packet = (payload: string): Buffer =>
    Buffer.concat([Buffer.from([payload.length, 0, 0, 0]), Buffer.from(payload)]);
  socket.removeAllListeners('data').write(Buffer.concat([packet(`\x03${QUERY}`), packet('\x01')]));
  await once(socket.resume(), 'close');
  if (socket.bytesRead < leastBytes) throw new Error(`The server sent only ${socket.bytesRead} bytes`);
}

async function peakMegabytes(pid: number): Promise<number> {
  return Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1000;
}

/** One client reads the same table from Bulkhead and from MariaDB, which has the advantage of a Unix socket. */
export async function largeResult(cluster: TestCluster, rows: number, runs: number): Promise<string> {
  const path = await eventsCsv(rows);
  const { size } = await stat(path);
  await cluster.query(createEvents('sent'));
  await curlLoad(cluster, 'sent', path);
  const mariadb = await startMariadb();
  try {
    await mariadb.connection.query('CREATE DATABASE bench');
    await mariadb.connection.query(`${createEvents('bench.sent')} ENGINE = MyISAM`);
    await mariadb.connection.query("LOAD DATA INFILE ? INTO TABLE bench.sent FIELDS TERMINATED BY ','", [path]);
    const { queryPort: port, pid } = cluster.frontend;
    const { socketPath } = mariadb.connection.config;
    const readers: [name: string, ours: () => Promise<void>, theirs: () => Promise<void>][] = [
      [
        'A client that only reads',
        () => drain({ port, user: 'root', password: ROOT_PASSWORD }, size),
        () => drain({ socketPath, user: 'root' }, size),
      ],
      [
        '`mariadb --quick`',
        () => fetchAll(['-h127.0.0.1', `-P${port}`, '-uroot', `-p${ROOT_PASSWORD}`], size),
        () => fetchAll([`--socket=${socketPath}`, '-uroot'], size),
      ],
    ];
    const lines: string[][] = [];
    for (const [name, ours, theirs] of readers) {
      const [oursMs, theirsMs] = await alternate(runs, ours, theirs);
      lines.push([name, figure(oursMs / 1000), figure(theirsMs / 1000), `${figure(theirsMs / oursMs)}x`]);
    }
    const table = markdownTable([`A result of ${rows} rows`, 'Bulkhead, s', 'MariaDB, s', 'Our speed'], lines);
    return `${table}\n\nThe FE's memory peaked at ${figure(await peakMegabytes(pid))} MB.`;
  } finally {
    await mariadb.stop();
  }
}
