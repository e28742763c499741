import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import type { FrontendProcess } from '../../test/support/cluster.ts';
import { seededRandom } from '../support/random.ts';
import { HANG_MS, type Journal } from './journal.ts';
import type { Rig } from './rig.ts';

const RETRY_MS = 500;

export interface Run {
  rig: Rig;
  journal: Journal;
  /** Aborted when the time is up. */
  signal: AbortSignal;
}

export interface Client {
  frontend: FrontendProcess;
  rows(sql: string, prepared?: boolean): Promise<unknown[][]>;
}

/** One thread of a run. It has its own random numbers, so that the others' timing does not change its choices. */
export class Actor {
  readonly run: Run;
  readonly random: () => number;
  readonly #user: string;
  readonly #connections = new Map<FrontendProcess, Connection>();

  constructor(run: Run, seed: number, user = 'root') {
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
    const client = { frontend, rows: (sql: string, prepared = false) => this.#rows(frontend, sql, prepared) };
    const result = await this.run.journal.attempt(kind, frontend, () => work(client));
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

  async #rows(frontend: FrontendProcess, sql: string, prepared: boolean): Promise<unknown[][]> {
    const connection = this.#connections.get(frontend) ?? (await this.#connect(frontend));
    const options = { sql, rowsAsArray: true };
    return (await (prepared ? connection.execute(options) : connection.query(options)))[0] as unknown[][];
  }
}
