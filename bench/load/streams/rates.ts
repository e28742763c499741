/** How many small writes a second are acknowledged. Compaction runs as usual, and the rows are counted afterwards. */
import { strictEqual } from 'node:assert';
import type { Connection, RowDataPacket } from 'mysql2/promise';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../../../test/support/cluster.ts';
import { startMariadb } from '../../../test/support/mariadb-server.ts';
import { BUCKET, s3Environment, startS3 } from '../../../test/support/s3-server.ts';
import { figure, markdownTable, progress } from '../../support/report.ts';
import { createEvents } from '../events.ts';
import { type Sent, sendInserts, sendLoads, type Traffic } from './clients.ts';

export const SERVERS = ['folder', 's3', 'mariadb'];

export interface RateOptions {
  scale: number;
  servers: string[];
  /** A pattern for the names of the writes to time. */
  writes: string;
}

const SECONDS = 5;
/** V8 needs some hundreds of commits to compile their path, most of which later cases share. */
const WARM_UP_SECONDS = { first: 8, later: 3 };

interface Case {
  name: string;
  clients: number;
  key?: string;
  send(cluster: TestCluster, traffic: Traffic): Promise<Sent>;
  /** Whether MariaDB runs it too. */
  hasPeer?: boolean;
}

const login = ({ frontend }: TestCluster) => ({ 'mysql-port': frontend.queryPort, 'mysql-password': ROOT_PASSWORD });
const INSERT = { clients: 64, send: (cluster: TestCluster, traffic: Traffic) => sendInserts(login(cluster), traffic) };
const LOAD = {
  clients: 32,
  send: ({ frontend }: TestCluster, traffic: Traffic) => sendLoads(frontend.ports.httpPort, traffic),
};

export const INSERTS: Case[] = [
  { ...INSERT, name: 'Single-row INSERTs', hasPeer: true },
  { ...INSERT, name: 'Single-row INSERTs, alone', clients: 1, hasPeer: true },
  { ...INSERT, name: 'Each in a transaction', send: (cluster, traffic) => sendInserts(login(cluster), traffic, true) },
  { ...INSERT, name: 'Into a UNIQUE KEY table', key: 'UNIQUE KEY (id)' },
];

export const LOADS: Case[] = [
  { ...LOAD, name: '100-row Stream Loads' },
  {
    ...LOAD,
    name: 'Sent to a BE',
    send: ({ backends }, traffic) => sendLoads(backends[0]?.ports.httpPort ?? 0, traffic),
  },
];

type Row = (string | number)[];

/** `counters` are read before and after the timed run, and their rises follow the figures. */
async function measure(
  connection: Pick<Connection, 'query'>,
  { name, clients, key = '' }: Case,
  send: (traffic: Traffic) => Promise<Sent>,
  { seconds, counters }: { seconds: [warming: number, timed: number]; counters?: () => Promise<number[]> },
): Promise<{ figures: Row; writes: number; rises: number[] }> {
  const table = name.replace(/\W+/g, '_');
  await connection.query(`${createEvents(`t${table}`)} ${key}`);
  const traffic = { table: `t${table}`, clients };
  const warming = await send({ ...traffic, seconds: seconds[0] });
  const before = (await counters?.()) ?? [];
  const sent = await send({ ...traffic, seconds: seconds[1] });
  const rises = (await counters?.())?.map((count, index) => count - (before[index] as number)) ?? [];
  // A key may be drawn twice.
  const [[stored]] = await connection.query<RowDataPacket[]>(`SELECT COUNT(*) AS n FROM t${table}`);
  if (!key) strictEqual(stored?.n, warming.rows + sent.rows);
  const meanMs = (1000 * sent.seconds * clients) / sent.writes;
  return {
    figures: [clients, ...[sent.writes / sent.seconds, meanMs, sent.p99Ms].map(figure)],
    writes: sent.writes,
    rises,
  };
}

async function onBulkhead(cluster: TestCluster, server: string, cases: Case[], scale: number): Promise<Row[]> {
  const connection = await cluster.connect({ database: 'bench' });
  const counters = (): Promise<number[]> =>
    Promise.all([
      cluster.frontend.metric('bulkhead_fe_group_commits_total'),
      ...[cluster.frontend, ...cluster.backends].map((process) => process.metric('process_cpu_seconds_total')),
    ]);
  const rows: Row[] = [];
  for (const each of cases) {
    const seconds: [number, number] = [
      WARM_UP_SECONDS[rows.length === 0 ? 'first' : 'later'],
      Math.ceil(SECONDS * scale),
    ];
    const send = (traffic: Traffic): Promise<Sent> => each.send(cluster, traffic);
    const { figures, writes, rises } = await measure(connection, each, send, { seconds, counters });
    const [groups = 0, ...cpuSeconds] = rises;
    const cpu = cpuSeconds.map((used) => Math.round((1e6 * used) / writes)).join(' + ');
    rows.push([each.name, server, ...figures, figure(writes / groups), cpu]);
    progress(rows.at(-1)?.join(' | ') ?? '');
  }
  return rows;
}

async function onS3(cases: Case[], scale: number): Promise<Row[]> {
  const s3 = await startS3();
  let cluster: TestCluster | undefined;
  try {
    cluster = await startCluster({ storage: `s3://${BUCKET}/rates`, env: s3Environment(s3.endpoint) });
    await cluster.query('CREATE DATABASE bench');
    return await onBulkhead(cluster, 'Bulkhead on S3', cases, scale);
  } finally {
    await cluster?.stop();
    await s3.stop();
  }
}

async function onMariadb(cases: Case[], scale: number): Promise<Row[]> {
  const { connection, socketPath, stop } = await startMariadb({ innodb: ['--innodb-flush-log-at-trx-commit=1'] });
  try {
    for (const statement of ['CREATE DATABASE bench', 'USE bench']) await connection.query(statement);
    const address = { 'mysql-host': 'localhost', 'mysql-socket': socketPath };
    const rows: Row[] = [];
    for (const each of cases) {
      const send = (traffic: Traffic): Promise<Sent> => sendInserts(address, traffic);
      const { figures } = await measure(connection, each, send, { seconds: [1, Math.ceil(SECONDS * scale)] });
      rows.push([each.name, "MariaDB's InnoDB", ...figures, '', '']);
    }
    return rows;
  } finally {
    await stop();
  }
}

export async function rates(
  cluster: TestCluster,
  all: Case[],
  { scale, servers, writes }: RateOptions,
): Promise<string> {
  const cases = all.filter(({ name }) => new RegExp(writes, 'i').test(name));
  const shared = cases.filter(({ hasPeer }) => hasPeer);
  const rows = [
    ...(servers.includes('folder') ? await onBulkhead(cluster, 'Bulkhead on a folder', cases, scale) : []),
    ...(servers.includes('s3') ? await onS3(cases, scale) : []),
    ...(servers.includes('mariadb') && shared.length > 0 ? await onMariadb(shared, scale) : []),
  ];
  const header = ['Writes', 'Server', 'Clients', 'A second', 'Mean, ms', 'p99, ms', 'In a commit', 'CPU, µs (FE + BE)'];
  return markdownTable(header, rows);
}
