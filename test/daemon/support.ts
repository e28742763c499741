/** BE processes with no FE, and the Parquet files that tests send them over gRPC. */
import { mkdir, mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { BackendService, ClusterView } from '../../src/generated/backend.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import { BackendProcess } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';
import { BIGINT, STRING } from './plans.ts';

export const TOKEN = 'token-of-tests';

export class Backends {
  readonly rpc = new RpcClient(TOKEN);
  readonly #started = [];
  folder = '';
  view;

  static async create() {
    const backends = new Backends();
    backends.folder = await mkdtemp(join(tmpdir(), 'bulkhead-be-'));
    await mkdir(join(backends.folder, 'store'));
    const storageUrl = pathToFileURL(join(backends.folder, 'store')).href;
    backends.view = ClusterView.create({ clusterId: 'one', storageUrl, backendId: 1, computeGroup: 'etl' });
    return backends;
  }

  async start({ flags = [], joined = true, launcher = [] } = {}) {
    const dataDir = join(this.folder, `be-${this.#started.length}`);
    const spec = { flags, launcher, env: { BULKHEAD_CLUSTER_TOKEN: TOKEN } };
    const backend = new BackendProcess(['be'], dataDir, { port: 0, httpPort: 0 }, spec);
    this.#started.push(backend);
    await backend.start();
    if (joined) await this.report(backend);
    return backend;
  }

  report(backend, view = this.view) {
    return this.rpc.call(backend.address, BackendService.heartbeat, view);
  }

  waitForRunning(backend, count) {
    return waitFor(`${count} running fragments`, async () => (await this.report(backend)).runningFragments === count);
  }

  /** Until the BE has used almost no CPU for a while. */
  waitForPause(backend) {
    const cpuSeconds = () => backend.metric('process_cpu_seconds_total');
    return waitFor('the work to pause', async () => {
      const before = await cpuSeconds();
      await sleep(300);
      return (await cpuSeconds()) - before < 0.03;
    });
  }

  async firstCpu() {
    return /Cpus_allowed_list:\s*(\d+)/.exec(await readFile('/proc/self/status', 'utf8'))[1];
  }

  stream(backend, fragment, signal) {
    const request = Fragment.create({ queryId: 'q', workloadGroup: 'normal', ...fragment });
    return this.rpc.runFragment(backend.address, request, signal ? [signal] : []);
  }

  async replies(backend, fragment) {
    const replies = [];
    for await (const reply of this.stream(backend, fragment)) replies.push(reply);
    return replies;
  }

  async rows(backend, fragment) {
    return textRows(await this.replies(backend, fragment), fragment.firstSequenceId ?? 0);
  }

  /** A table of n, from 0, and its text. */
  async numbersTable(rows) {
    const path = join(this.folder, 'store', 'numbers.parquet');
    const instance = await DuckDBInstance.create(':memory:', { autoload_known_extensions: 'false', threads: '1' });
    const connection = await instance.connect();
    await connection.run(
      `COPY (SELECT range AS n, 'the number ' || range AS t FROM range(${rows})) TO '${path}' (FIELD_IDS {n: 1, t: 2})`,
    );
    const groups = await connection.runAndReadAll(
      `SELECT row_group_num_rows FROM parquet_metadata('${path}') WHERE column_id = 0 ORDER BY row_group_id`,
    );
    const rowCounts = groups.getRows().map(([count]) => Number(count));
    connection.closeSync();
    instance.closeSync();
    const columns = [
      { fieldId: 1, name: 'n', type: BIGINT },
      { fieldId: 2, name: 't', type: STRING },
    ];
    const object = { key: 'numbers.parquet', sizeBytes: (await stat(path)).size };
    return { name: 'numbers', columns, objects: [{ ...object, rowGroups: [...rowCounts.keys()], rowCounts }] };
  }

  async stop() {
    this.rpc.close();
    await Promise.all(this.#started.map((backend) => backend.kill()));
    await rm(this.folder, { recursive: true, force: true });
  }
}

/** Reads MySQL packets as a client would, and throws if one is out of sequence. */
export function payloadsOf(replies, firstSequenceId) {
  const payloads = [];
  let sequenceId = firstSequenceId;
  for (const { rows } of replies.filter((reply) => reply.rows)) {
    const before = payloads.length;
    let parts = [];
    for (let at = 0; at < rows.data.length; sequenceId = (sequenceId + 1) % 256) {
      const length = rows.data.readUIntLE(at, 3);
      if (rows.data[at + 3] !== sequenceId) throw new Error(`packet ${payloads.length} is out of sequence`);
      parts.push(rows.data.subarray(at + 4, at + 4 + length));
      at += 4 + length;
      if (length === 0xffffff) continue;
      payloads.push(parts.length === 1 ? parts[0] : Buffer.concat(parts));
      parts = [];
    }
    if (rows.nextSequenceId !== sequenceId || rows.rowCount !== payloads.length - before) {
      throw new Error('a reply misstates what it holds');
    }
  }
  return payloads;
}

export function textRows(replies, firstSequenceId = 0) {
  return payloadsOf(replies, firstSequenceId).map((payload) => {
    const cells = [];
    for (let at = 0; at < payload.length; ) {
      const first = payload[at++];
      if (first === 0xfb) {
        cells.push(null);
        continue;
      }
      const width = { 252: 2, 253: 3, 254: 8 }[first] ?? 0;
      const length = width === 0 ? first : payload.readUIntLE(at, Math.min(width, 6));
      cells.push(payload.toString('utf8', at + width, at + width + length));
      at += width + length;
    }
    return cells;
  });
}
