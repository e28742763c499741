/** Writers that cost little themselves, since they share the cores with the servers. Any write that fails ends them. */
import { randomUUID } from 'node:crypto';
import { connect } from 'node:net';
import { fileURLToPath } from 'node:url';
import { ROOT_PASSWORD } from '../../../test/support/cluster.ts';
import { seededRandom } from '../../support/random.ts';
import { percentile } from '../../support/statistics.ts';
import { figureIn, runSysbench } from '../../support/sysbench.ts';

export const ROWS_PER_LOAD = 100;
const BODIES = 256;
const ALL_KEYS = 2_000_000_000;

export interface Traffic {
  table: string;
  clients: number;
  seconds: number;
  /** Ids are drawn from this many. */
  keys?: number;
}

export interface Sent {
  writes: number;
  rows: number;
  seconds: number;
  p99Ms: number;
}

export async function sendInserts(
  address: Record<`mysql-${string}`, string | number>,
  { table, clients, seconds, keys = ALL_KEYS }: Traffic,
  inTransactions = false,
): Promise<Sent> {
  const run = { threads: clients, time: seconds, percentile: 99, table, keys, commit: inTransactions };
  const script = fileURLToPath(new URL('inserts.lua', import.meta.url));
  const report = await runSysbench(script, { ...address, 'mysql-db': 'bench', ...run });
  const writes = figureIn(report, 'total number of events');
  return { writes, rows: writes, seconds: figureIn(report, 'total time'), p99Ms: figureIn(report, '99th percentile') };
}

function bodies(keys: number): Buffer[] {
  const random = seededRandom(17);
  const draw = (below: number): number => Math.floor(random() * below);
  const row = (): unknown[] => [
    1 + draw(keys),
    `2024-01-01 ${10 + draw(14)}:${10 + draw(50)}:${10 + draw(50)}`,
    draw(1_000_000),
    ['north', 'south', 'east', 'west', 'central'][draw(5)],
    draw(100_000) / 100,
    `/products/item-${draw(50_000)}`,
  ];
  return Array.from({ length: BODIES }, () => Buffer.from(Array.from({ length: ROWS_PER_LOAD }, row).join('\n')));
}

/** CSV, each load with a label. Like the connectors, a client keeps its connection and waits for `100 Continue`. */
export async function sendLoads(port: number, { table, clients, seconds, keys = ALL_KEYS }: Traffic): Promise<Sent> {
  const head = [
    `PUT /api/bench/${table}/_stream_load HTTP/1.1`,
    `Host: 127.0.0.1:${port}`,
    `Authorization: Basic ${btoa(`root:${ROOT_PASSWORD}`)}`,
    'Expect: 100-continue',
    'column_separator: ,',
  ].join('\r\n');
  const pool = bodies(keys);
  const timesMs: number[] = [];
  const startMs = performance.now();
  const client = (): Promise<void> =>
    new Promise((resolve, reject) => {
      const socket = connect({ port, host: '127.0.0.1', noDelay: true }).setEncoding('latin1').on('error', reject);
      let [body, reply, sentAtMs] = [Buffer.alloc(0) as Buffer, '', 0];
      const send = (): void => {
        [body, sentAtMs] = [pool[timesMs.length % BODIES] as Buffer, performance.now()];
        if (sentAtMs > startMs + seconds * 1000) socket.end(resolve);
        else socket.write(`${head}\r\nlabel: ${randomUUID()}\r\nContent-Length: ${body.length}\r\n\r\n`);
      };
      socket.on('data', (text: string) => {
        reply += text;
        if (reply === 'HTTP/1.1 100 Continue\r\n\r\n') socket.write(body);
        else if (!reply.endsWith('}\n')) return;
        else if (!reply.includes('"Success"')) socket.destroy(new Error(reply));
        else {
          timesMs.push(performance.now() - sentAtMs);
          send();
        }
        reply = '';
      });
      send();
    });
  await Promise.all(Array.from({ length: clients }, client));
  const writes = timesMs.length;
  const elapsed = (performance.now() - startMs) / 1000;
  return { writes, rows: writes * ROWS_PER_LOAD, seconds: elapsed, p99Ms: percentile(timesMs, 0.99) };
}
