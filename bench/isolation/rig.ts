import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type BackendProcess, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { makeOpenFolder, UNPRIVILEGED } from '../../test/support/isolation.ts';
import { waitFor } from '../../test/support/wait.ts';
import { CREATE_SEED, createEvents, SHORT_QUERY } from './data.ts';
import { type Connect, SETTLE_MS, startBatch } from './load.ts';

const SHORT_QUERY_CPU_MS = 2.5;

/** The compute groups, each of one BE. Only one is busy at a time. */
const BORROWING = { lending: true, strict: false };
export type ComputeGroup = keyof typeof BORROWING;

/** Queries, each repeated by a client of its own, or what starts other work in a group and gives what ends it. */
export type Batch = readonly string[] | StartWork;
export type StartWork = (rig: Rig, group: string) => Promise<() => void | Promise<void>>;

/** An FE and unprivileged BEs that hold the benchmark's tables. */
export class Rig {
  recentRows = 500_000;
  shortQueryCpuMs = 0;
  /** Run once on each BE before it is measured. */
  warmingQueries: readonly string[] = [];
  readonly cluster: TestCluster;
  readonly #warmed = new Set<ComputeGroup>();
  computeGroup: ComputeGroup = 'lending';
  #groups: string[] = [];

  /** The cluster has the database `bench`, and its first BE is in the compute group `lending`. */
  constructor(cluster: TestCluster) {
    this.cluster = cluster;
  }

  static async start(computeGroups: ComputeGroup[] = ['lending', 'strict']): Promise<Rig> {
    const backends = computeGroups.map((group) => ({
      group,
      launcher: UNPRIVILEGED,
      flags: ['--use-cgroup', 'false', '--cpu-borrowing', String(BORROWING[group])],
    }));
    const rig = new Rig(await startCluster({ folder: makeOpenFolder(), backends }));
    await rig.run(['CREATE DATABASE bench', 'SET GLOBAL disable_auto_compaction = true']);
    return rig;
  }

  get backend(): BackendProcess {
    return this.cluster.backends[Object.keys(BORROWING).indexOf(this.computeGroup)] as BackendProcess;
  }

  async cores(): Promise<number> {
    return Number((await this.cluster.backendRow(this.backend))?.CpuCores);
  }

  /** Sizes the short query's table so that it costs the same on any machine. */
  async loadServiceTable(): Promise<void> {
    await this.run(['USE bench', ...CREATE_SEED]);
    for (let attempt = 0; attempt < 5; attempt++) {
      if (attempt > 0) this.recentRows = Math.round((this.recentRows * SHORT_QUERY_CPU_MS) / this.shortQueryCpuMs);
      await this.run([...createEvents('recent', this.recentRows), SHORT_QUERY]);
      const before = await this.#cpuSeconds('normal');
      await this.run(Array(200).fill(SHORT_QUERY));
      this.shortQueryCpuMs = (((await this.#cpuSeconds('normal')) - before) * 1000) / 200;
      if (Math.abs(this.shortQueryCpuMs - SHORT_QUERY_CPU_MS) < 0.3) break;
    }
  }

  /** Replaces the workload groups with these, given by name and property. */
  async define(groups: Record<string, string>, computeGroup: ComputeGroup = 'lending'): Promise<void> {
    await this.run([...this.#groups.map((name) => `DROP RESOURCE GROUP ${name}`), `USE bench@${computeGroup}`]);
    this.computeGroup = computeGroup;
    await this.#warm();
    await this.run(
      Object.entries(groups).map(([name, property]) => `CREATE RESOURCE GROUP ${name} WITH (${property})`),
    );
    this.#groups = Object.keys(groups);
  }

  connectTo(group: string): Connect {
    return async () => {
      const connection = await this.cluster.connect({ database: `bench@${this.computeGroup}` });
      await connection.query(`SET resource_group = '${group}'`);
      return { query: async (sql) => (await connection.query(sql))[0], close: () => connection.destroy() };
    };
  }

  /** Runs `measure` while each group repeats its queries, and gives the cores that the groups used meanwhile. */
  async underLoad<T>(
    batches: Record<string, Batch>,
    measure: () => Promise<T>,
  ): Promise<{ measured: T; cores: number[] }> {
    const entries = Object.entries(batches);
    const totals = (): Promise<number[]> => Promise.all(entries.map(([group]) => this.#cpuSeconds(group)));
    const stops = await Promise.all(
      entries.map(([group, batch]) =>
        typeof batch === 'function' ? batch(this, group) : startBatch(this.connectTo(group), batch),
      ),
    );
    if (stops.length > 0) await sleep(SETTLE_MS);
    const before = await totals();
    const startedAtMs = performance.now();
    const measured = await measure();
    const after = await totals();
    const seconds = (performance.now() - startedAtMs) / 1000;
    for (const stop of stops) await stop();
    await waitFor('the load to end', async () => !(await this.backend.metric('bulkhead_be_workload_running_queries')));
    return { measured, cores: after.map((total, index) => (total - (before[index] ?? 0)) / seconds) };
  }

  async stop(): Promise<void> {
    await this.cluster.stop();
    rmSync(this.cluster.folder, { recursive: true });
  }

  #cpuSeconds(group: string): Promise<number> {
    return this.backend.metric('bulkhead_be_workload_cpu_seconds_total', { workload_group: group });
  }

  /** Fills the cache, and lets V8 compile the short query's path. */
  async #warm(): Promise<void> {
    if (this.#warmed.has(this.computeGroup)) return;
    this.#warmed.add(this.computeGroup);
    await this.run([...this.warmingQueries, ...Array(4000).fill(SHORT_QUERY)]);
  }

  async run(statements: readonly string[]): Promise<void> {
    for (const sql of statements) await this.cluster.query(sql);
  }
}
