/** The work on tables that change, and its models. The soak and test/external/model.test.ts both run it. */
import type { TestCluster } from '../../test/support/cluster.ts';
import type { AnyActor, Client } from './actor.ts';
import { Bank, CREATE_BANK } from './bank.ts';
import { Counters, CREATE_COUNTERS } from './counters.ts';
import { UNCACHED } from './queries.ts';
import { CREATE_STOCK, expireStock, StockWriter } from './stock.ts';

const TABLES = ['checking', 'savings', 'transfers', 'stock', 'counters', 'sums'];

/** An actor's step, and its pause as a multiple of the run's. */
type Role = [pauses: number, step: (actor: AnyActor) => Promise<unknown>];

export class ChangingTables {
  readonly bank = new Bank();
  readonly #counters = new Counters();
  readonly #writers = [new StockWriter(1), new StockWriter(2)];

  /** In the database `bench`. */
  async create(cluster: TestCluster): Promise<void> {
    await cluster.query(['USE bench', ...CREATE_BANK, ...CREATE_COUNTERS, CREATE_STOCK].join(';'));
  }

  get roles(): Role[] {
    const compact = (actor: AnyActor): Promise<unknown> => {
      const sql = actor.random() < 0.8 ? `ADMIN COMPACT TABLE ${actor.pick(TABLES)}` : 'ADMIN CLEAN TRASH';
      return actor.attempt('Compaction and clean-up', (client) => client.rows(sql));
    };
    return [
      ...[1, 2, 3].map((): Role => [1, (actor) => this.bank.transfer(actor)]),
      ...[1, 2].map((): Role => [1, (actor) => this.#counters.raise(actor)]),
      ...this.#writers.map((writer): Role => [1, (actor) => writer.write(actor)]),
      [1, (actor) => actor.attempt('Audit', (client) => this.#audit(actor, client, actor.pick(['', '', UNCACHED])))],
      [2, compact],
      [6, expireStock],
    ];
  }

  /** For when the writers have ended. Past the caches, so that a file which clean-up should have kept is missed. */
  async checkAll(actor: AnyActor, client: Client): Promise<true> {
    for (const writer of this.#writers) await writer.check(actor, client, UNCACHED);
    return this.#audit(actor, client, UNCACHED);
  }

  async #audit(actor: AnyActor, client: Client, hint: string): Promise<true> {
    await this.bank.audit(actor, client, hint);
    return this.#counters.check(actor, client, hint);
  }
}
