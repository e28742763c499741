import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Connection } from 'mysql2/promise';
import { fileCacheRequest } from '../../test/cache/helpers.ts';
import { type BackendSpec, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import type { FaultProxy } from '../../test/support/fault-proxy.ts';
import { BUCKET, s3Environment } from '../../test/support/s3-server.ts';
import { loadParquet } from '../support/data.ts';
import { EVENT_COLUMNS, eventsFile } from './data.ts';

export const STORE_DELAY_MS = 30;

export interface StoreConditions {
  delayMs?: number;
  failureRate?: number;
}

/** One line of the report. */
export interface Finding {
  what: string;
  measured: string;
  /** Both are absent from a line that only informs. */
  target?: string;
  met?: boolean;
}

export type Scenario = (options: { quick: boolean }) => Promise<Finding[]>;

/** A cluster over real S3 behind a proxy, with the database `bench`. */
export class Rig {
  readonly cluster: TestCluster;
  readonly endpoint: string;
  readonly #store: ChildProcess;

  constructor(cluster: TestCluster, store: ChildProcess, endpoint: string) {
    this.cluster = cluster;
    this.#store = store;
    this.endpoint = endpoint;
  }

  /** Changes the conditions that are given, and gives what the proxy has seen since the previous call. */
  async store(conditions: StoreConditions = {}): Promise<FaultProxy['counts']> {
    this.#store.send(conditions);
    return (await once(this.#store, 'message'))[0];
  }

  connect(computeGroup: string): Promise<Connection> {
    return this.cluster.connect({ database: `bench@${computeGroup}` });
  }

  /** Gives the path of the Parquet file that it was loaded from. */
  async loadEvents(table: string, rows: number): Promise<string> {
    const path = await eventsFile(rows);
    await this.cluster.query(`CREATE TABLE bench.${table} (${EVENT_COLUMNS})`);
    await loadParquet(this.cluster, `bench.${table}`, path);
    return path;
  }

  async clearCaches(backends = this.cluster.backends): Promise<void> {
    await Promise.all(backends.map((backend) => fileCacheRequest(this.cluster, backend, 'op=clear')));
  }
}

interface Store {
  child: ChildProcess;
  endpoint: string;
  stop(): Promise<void>;
}

/** A real store has machines of its own. One that `yields` comes near that, by taking only CPU time that is left over. */
export async function startStore(yields: boolean): Promise<Store> {
  const script = fileURLToPath(new URL('store-process.ts', import.meta.url));
  const node = [process.execPath, ...process.execArgv, script];
  const [command, ...rest] = yields ? ['chrt', '--idle', '0', ...node] : node;
  const child = spawn(command as string, rest, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  const [endpoint] = await Promise.race([once(child, 'message'), exited]);
  if (typeof endpoint !== 'string') throw new Error('The store did not start');
  const stop = async (): Promise<void> => {
    if (child.connected) child.disconnect();
    await exited;
  };
  return { child, endpoint, stop };
}

export async function withRig<T>(
  { backends, storeYields = false }: { backends: BackendSpec[]; storeYields?: boolean },
  use: (rig: Rig) => Promise<T>,
): Promise<T> {
  const { child, endpoint, stop } = await startStore(storeYields);
  let cluster: TestCluster | undefined;
  try {
    cluster = await startCluster({ backends, storage: `s3://${BUCKET}/bench`, env: s3Environment(endpoint) });
    await cluster.query('CREATE DATABASE bench; SET GLOBAL disable_auto_compaction = true');
    const rig = new Rig(cluster, child, endpoint);
    await rig.store({ delayMs: STORE_DELAY_MS });
    return await use(rig);
  } finally {
    await cluster?.stop();
    await stop();
  }
}
