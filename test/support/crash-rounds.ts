/**
 * Group commits, prepared loads, a Routine Load, deletes, compaction and clean-up race while an FE, a BE or the broker is
 * killed. After each kill, every row is accounted for.
 */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import type { TestCluster } from './cluster.ts';
import { fromKafka } from './kafka/jobs.ts';
import { StandInBroker } from './kafka/stand-in.ts';
import { put, streamLoad } from './stream-load.ts';
import { waitFor } from './wait.ts';

/** A batch has the numbers 0 to 9. A DELETE removes those below 4. */
const NUMBERS = Array.from({ length: 10 }, (_, number) => number);
const STATES = { absent: undefined, whole: '10 10 45', trimmed: '6 6 39' };
type State = keyof typeof STATES;
type Step = (connection: Connection) => Promise<unknown>;

/** Enough of each kind that their commits are shared. */
const WRITERS = 4;
const PARTITIONS = 3;

const rowsOf = (batch: number): string => NUMBERS.map((n) => `${batch}\t${n}`).join('\n');

export class CrashRounds {
  readonly counts = {
    loads: 0,
    prepared: 0,
    messages: 0,
    inserts: 0,
    refusals: 0,
    deletes: 0,
    compactions: 0,
    interrupted: 0,
  };
  readonly #cluster: TestCluster;
  /** The states that each batch may be in: two while a statement has gone unanswered. */
  readonly #batches: State[][] = [];
  readonly #unansweredLoads = new Set<number>();
  /** Whether each is known to have been prepared. */
  readonly #uncommitted = new Map<number, boolean>();
  /** Sent, and not yet seen in the table. */
  readonly #inKafka = new Set<number>();
  #seed: number;

  constructor(cluster: TestCluster, seed: number) {
    this.#cluster = cluster;
    this.#seed = seed;
  }

  async run(rounds: number): Promise<void> {
    await this.#cluster.query(`CREATE DATABASE crash; CREATE TABLE crash.t (batch INT, n INT) DUPLICATE KEY (batch);
      SET GLOBAL catalog_trash_expire_second = 0`);
    const broker = await StandInBroker.start();
    try {
      await broker.createTopic('crash', PARTITIONS);
      await this.#cluster.query(`CREATE ROUTINE LOAD crash.feed ON t PROPERTIES ('max_batch_interval' = '0.1')
        ${fromKafka(broker.address(), 'crash')}`);
      for (let round = 0; round < rounds; round++) {
        await this.#workAndKill(broker);
        for (const batch of this.#unansweredLoads) await waitFor(`load ${batch}`, () => this.#load(batch));
        for (const batch of this.#uncommitted.keys()) await waitFor(`commit ${batch}`, () => this.#commit(batch));
        // Or the job would spend most rounds waiting to try again.
        await this.#cluster.query('PAUSE ROUTINE LOAD FOR crash.feed; RESUME ROUTINE LOAD FOR crash.feed');
        await this.#check();
      }
      await waitFor('the last messages', () => this.#check().then(() => this.#inKafka.size === 0));
    } finally {
      await broker.stop();
    }
  }

  #random(below: number): number {
    this.#seed = (this.#seed * 48_271) % 2_147_483_647;
    return this.#seed % below;
  }

  async #workAndKill(broker: StandInBroker): Promise<void> {
    const cluster = this.#cluster;
    const kafka = { kill: () => broker.kill(), start: () => broker.restart() };
    const victims = [cluster.frontend, cluster.frontend, ...cluster.backends, kafka];
    const victim = victims[this.#random(victims.length)] as typeof kafka;
    let killed = false;
    const writers: Step[] = [
      () => this.#load(this.#batches.push(['whole']) - 1).then((loaded) => assert(loaded)),
      (connection) => this.#insert(connection),
    ];
    const steps: Step[] = [
      ...Array.from({ length: WRITERS }, () => writers).flat(),
      () => this.#loadInTwoPhases(),
      () => this.#produce(broker),
      (connection) => this.#insertInTransaction(connection),
      (connection) => this.#insertBadRow(connection),
      (connection) => this.#delete(connection),
      (connection) => connection.query('ADMIN COMPACT TABLE crash.t').then(() => this.counts.compactions++),
      (connection) => connection.query('ADMIN CLEAN TRASH').then(() => sleep(50)),
    ];
    const connections = await Promise.all(steps.map(() => cluster.connect()));
    const workers = steps.map(async (step, index) => {
      try {
        while (!killed) await step(connections[index] as Connection).then(() => sleep(this.#random(10)));
      } catch (error) {
        if (!killed) throw error;
        this.counts.interrupted++;
      }
    });
    await Promise.race([sleep(100 + this.#random(400)), ...workers]);
    killed = true;
    await Promise.all([victim.kill(), ...workers]);
    for (const connection of connections) connection.destroy();
    await victim.start();
    for (const backend of cluster.backends) await cluster.waitForBackend(backend);
  }

  /** Its label makes it safe to send until it is answered. */
  async #load(batch: number): Promise<boolean> {
    this.#unansweredLoads.add(batch);
    const body = rowsOf(batch);
    // The FE takes a body that has a length, and a BE the others. One of those has its own commit.
    const ways = [{ 'content-length': `${body.length}` }, {}, { group_commit: 'off_mode' }] as Record<string, string>[];
    const headers = { label: `batch-${batch}`, ...ways[Math.max(0, this.#random(5) - 2)] };
    const reply = await streamLoad(this.#cluster, 'crash.t', body, headers).catch(() => undefined);
    if (reply?.Status !== 'Success' && reply?.ExistingJobStatus !== 'FINISHED') return false;
    this.counts.loads++;
    return this.#unansweredLoads.delete(batch);
  }

  /** Every other one waits to be committed until after the kill. */
  async #loadInTwoPhases(): Promise<void> {
    const batch = this.#batches.push(['absent']) - 1;
    this.#uncommitted.set(batch, false);
    assert(await this.#prepare(batch));
    if (this.#random(2)) assert(await this.#commit(batch));
  }

  async #prepare(batch: number): Promise<boolean> {
    const headers = { label: `batch-${batch}`, two_phase_commit: 'true' };
    const reply = await streamLoad(this.#cluster, 'crash.t', rowsOf(batch), headers).catch(() => undefined);
    const isPrepared = reply?.Status === 'Success' || reply?.ExistingJobStatus === 'PRECOMMITTED';
    this.#uncommitted.set(batch, isPrepared);
    return isPrepared;
  }

  /** One that was answered as prepared is never sent again, so it must have survived. */
  async #commit(batch: number): Promise<boolean> {
    if (!this.#uncommitted.get(batch) && !(await this.#prepare(batch))) return false;
    const headers = { label: `batch-${batch}`, txn_operation: 'commit' };
    const url = `${this.#cluster.frontend.httpUrl}/api/crash/_stream_load_2pc`;
    if ((await put(url, '', headers).catch(() => undefined))?.status !== 'Success') return false;
    this.#batches[batch] = ['whole'];
    this.counts.prepared++;
    return this.#uncommitted.delete(batch);
  }

  /** In a transaction of Kafka's, of which some abort. */
  async #produce(broker: StandInBroker): Promise<void> {
    const commits = this.#random(4) > 0;
    const batch = this.#batches.push(commits ? ['absent', 'whole'] : ['absent']) - 1;
    const partition = this.#random(PARTITIONS);
    if (commits) this.#inKafka.add(batch);
    await broker.append('crash', [rowsOf(batch)], { partition, producer: 1 });
    await broker.command(`${commits ? 'COMMIT' : 'ABORT'} crash ${partition} 1`);
    this.counts.messages++;
  }

  async #insert(connection: Connection): Promise<void> {
    const batch = this.#batches.push(['absent', 'whole']) - 1;
    await connection.query(`INSERT INTO crash.t VALUES ${NUMBERS.map((n) => `(${batch}, ${n})`)}`);
    this.#batches[batch] = ['whole'];
    this.counts.inserts++;
  }

  async #insertInTransaction(connection: Connection): Promise<void> {
    const batch = this.#batches.push(['absent']) - 1;
    await connection.beginTransaction();
    for (const n of NUMBERS) await connection.execute('INSERT INTO crash.t VALUES (?, ?)', [`${batch}`, `${n}`]);
    this.#batches[batch] = ['absent', 'whole'];
    await connection.commit();
    this.#batches[batch] = ['whole'];
    this.counts.inserts++;
  }

  /** Its good row is in its group's first file, which must never be committed. */
  async #insertBadRow(connection: Connection): Promise<void> {
    const batch = this.#batches.push(['absent']) - 1;
    await assert.rejects(connection.query(`INSERT INTO crash.t VALUES (${batch}, 0), (${batch}, 'x')`), /row 2/);
    this.counts.refusals++;
  }

  async #delete(connection: Connection): Promise<void> {
    const batch = this.#random(this.#batches.length);
    if (`${this.#batches[batch]}` !== 'whole' || this.#unansweredLoads.has(batch)) return;
    this.#batches[batch] = ['whole', 'trimmed'];
    await connection.query(`DELETE FROM crash.t WHERE batch = ${batch} AND n < 4`);
    this.#batches[batch] = ['trimmed'];
    this.counts.deletes++;
  }

  /** It reads past the cache, so a file that was wrongly deleted is missed. */
  async #check(): Promise<void> {
    const rows = await this.#cluster.query(`SELECT /*+ SET_VAR(disable_file_cache = true) */ batch,
      CONCAT_WS(' ', COUNT(*), COUNT(DISTINCT n), SUM(n)) AS state FROM crash.t GROUP BY batch`);
    const found = new Map(rows.map(({ batch, state }) => [batch, state]));
    for (const [batch, allowed] of this.#batches.entries()) {
      if (this.#inKafka.has(batch) && !found.has(batch)) continue;
      this.#inKafka.delete(batch);
      this.#batches[batch] = allowed.filter((state) => STATES[state] === found.get(batch));
      assert(
        this.#batches[batch].length > 0,
        `Batch ${batch} should be ${allowed.join(' or ')}, not ${found.get(batch)}`,
      );
    }
  }
}
