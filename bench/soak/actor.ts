import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import type { FrontendProcess } from '../../test/support/cluster.ts';
import { seededRandom } from '../support/random.ts';
import { HANG_MS, type Journal } from './journal.ts';
import type { Rig } from './rig.ts';

const RETRY_MS = 500;

type Ground = Pick<Rig, 'cluster'>;

export interface Run<R extends Ground = Rig> {
  rig: R;
  journal: Journal;
  /** Aborted when the time is up. */
  signal: AbortSignal;
}

export interface Client {
  frontend: FrontendProcess;
  rows(sql: string, prepared?: boolean): Promise<unknown[][]>;
}

/** One thread of a run. It has its own random numbers, so that the others' timing does not change its choices. */
export class Actor<R extends Ground = Rig> {
  readonly run: Run<R>;
  readonly random: () => number;
  readonly #user: string;
  readonly #connections = new Map<FrontendProcess, Connection>();

  constructor(run: Run<R>, seed: number, user = 'root') {
    this.run = run;
    this.random = seededRandom(seed);
    this.#user = user;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)] as T;
  }

  /** Runs `step` until the time is up, with pauses that average `pauseMs`. */
  async repeat(pauseMs: number, step: () => Promise<unknown>): Promise<void> {
    const { signal } = this.run;
    while (await sleep(pauseMs * (0.5 + this.random()), true, { signal }).catch(() => false)) await step();
  }

  /** On either FE. Gives undefined if it fails. */
  async attempt<T>(kind: string, work: (client: Client) => Promise<T>): Promise<T | undefined> {
    const frontend = this.pick(this.run.rig.cluster.frontends);
    // One connection throughout, or the rest of a transaction might run outside it.
    let connection = this.#connections.get(frontend);
    const rows = async (sql: string, prepared = false): Promise<unknown[][]> => {
      connection ??= await this.#connect(frontend);
      const options = { sql, rowsAsArray: true };
      return (await (prepared ? connection.execute(options) : connection.query(options)))[0] as unknown[][];
    };
    const result = await this.run.journal.attempt(kind, frontend, () => work({ frontend, rows }));
    // Some connections are dropped for no reason, so that logging in and out is soaked too.
    if (result === undefined || this.random() < 0.02) {
      this.#connections.get(frontend)?.destroy();
      this.#connections.delete(frontend);
    }
    return result;
  }

  /** For work that is safe to repeat. It is repeated until it gives something truthy. */
  async insist(kind: string, work: (client: Client) => Promise<unknown>): Promise<void> {
    const deadlineMs = performance.now() + HANG_MS;
    while (!(await this.attempt(kind, work))) {
      if (performance.now() > deadlineMs) throw new Error(`${kind} has not succeeded in ${HANG_MS / 1000} s`);
      await sleep(RETRY_MS);
    }
  }

  async #connect(frontend: FrontendProcess): Promise<Connection> {
    const options = { port: frontend.queryPort, user: this.#user, database: 'bench' };
    const connection = await this.run.rig.cluster.connect(options);
    connection.once('error', () => this.#connections.delete(frontend));
    this.#connections.set(frontend, connection);
    return connection;
  }
}

/** One that needs only the cluster. */
export type AnyActor = Actor<Ground>;

/** Gives each of a run's actors a seed of its own. */
export class Troupe<R extends Ground> {
  readonly #run: Run<R>;
  #nextSeed: number;

  constructor(run: Run<R>, seed: number) {
    this.#run = run;
    // Every actor waits on it.
    setMaxListeners(0, run.signal);
    this.#nextSeed = seed * 1000;
  }

  act(pauseMs: number, step: (actor: Actor<R>, serial: number) => Promise<unknown>, user?: string): Promise<void> {
    const actor = new Actor(this.#run, this.#nextSeed++, user);
    let serial = 0;
    return actor
      .repeat(pauseMs, () => step(actor, serial++))
      .catch((error) => this.#run.journal.problem('unexplained failures', error.stack));
  }
}
