/** Transfers between accounts in two tables, each noted in a third. Any snapshot of the three must add up. */
import { isDeepStrictEqual } from 'node:util';
import type { AnyActor, Client } from './actor.ts';
import type { Journal } from './journal.ts';

const ACCOUNTS = Array.from({ length: 24 }, (_, id) => id);
/** Few, so that transfers race. */
const PAYERS = [0, 1, 1, 1, 1, 2];
const OPENING_CENTS = 10_000;
const CONFLICT = 1213;

const tableOf = (account: number): string => (account % 3 === 0 ? 'savings' : 'checking');
const openingRows = (table: string): string[] =>
  ACCOUNTS.filter((id) => tableOf(id) === table).map((id) => `(${id}, ${OPENING_CENTS})`);

export const CREATE_BANK = [
  'CREATE TABLE checking (id INT NOT NULL, cents BIGINT) UNIQUE KEY (id)',
  'CREATE TABLE savings (id INT, cents BIGINT) DUPLICATE KEY (id)',
  'CREATE TABLE transfers (id INT, payer INT, payee INT, cents BIGINT) DUPLICATE KEY (id)',
  ...['checking', 'savings'].map((table) => `INSERT INTO ${table} VALUES ${openingRows(table)}`),
];

type Adjust = (client: Client, account: number, cents: number) => Promise<unknown>;

async function balanceOf(client: Client, account: number, suffix = ''): Promise<number> {
  return Number((await client.rows(`SELECT cents FROM ${tableOf(account)} WHERE id = ${account} ${suffix}`))[0]?.[0]);
}

const readThenUpdate =
  (suffix: string): Adjust =>
  async (client, id, cents) => {
    const balance = await balanceOf(client, id, suffix);
    await client.rows(`UPDATE ${tableOf(id)} SET cents = ${balance + cents} WHERE id = ${id}`);
  };

const ADJUSTMENTS: Adjust[] = [
  (client, id, cents) => client.rows(`UPDATE ${tableOf(id)} SET cents = cents + ${cents} WHERE id = ${id}`),
  readThenUpdate(''),
  readThenUpdate('FOR UPDATE'),
  async (client, id, cents) => {
    const balance = await balanceOf(client, id);
    if (tableOf(id) === 'savings') await client.rows(`DELETE FROM savings WHERE id = ${id}`);
    await client.rows(`INSERT INTO ${tableOf(id)} VALUES (${id}, ${balance + cents})`);
  },
];

const SELECTS = [
  "SELECT 'account', id, 0, 0, cents FROM checking",
  "SELECT 'transfer', id, payer, payee, cents FROM transfers",
  "SELECT 'account', id, 0, 0, cents FROM savings",
];

export class Bank {
  /** Those whose COMMIT has been sent and not refused, and those of them that were acknowledged. */
  readonly #possible = new Set<number>();
  readonly #certain = new Set<number>();
  #nextId = 0;
  conflicts = 0;

  get committed(): number {
    return this.#certain.size;
  }

  async transfer(actor: AnyActor): Promise<void> {
    const id = this.#nextId++;
    const [payer, payee, cents] = [actor.pick(PAYERS), actor.pick(ACCOUNTS), actor.pick([1, 7, 250])];
    const debit = actor.pick(ADJUSTMENTS);
    // Mostly alike, or the conflict that one kind finds would hide what another misses.
    const credit = actor.random() < 0.8 ? debit : actor.pick(ADJUSTMENTS);
    const isImplicit = actor.random() < 0.3;
    const strays = actor.random() < 0.2;
    const rollsBack = actor.random() < 0.1;
    await actor.attempt('Transfer', async (client) => {
      await client.rows(isImplicit ? 'SET autocommit = 0' : 'BEGIN');
      await debit(client, payer, -cents);
      if (strays) for (const sql of ['SAVEPOINT s', 'DELETE FROM checking', 'ROLLBACK TO s']) await client.rows(sql);
      await client.rows(`INSERT INTO transfers VALUES (${id}, ${payer}, ${payee}, ${cents})`);
      await credit(client, payee, cents);
      await (rollsBack ? client.rows('ROLLBACK') : this.#commit(client, id));
      return client.rows('SET autocommit = 1');
    });
  }

  /** In one statement or in one transaction. */
  async audit(actor: AnyActor, client: Client, hint = ''): Promise<true> {
    const certain = [...this.#certain];
    const selects = SELECTS.map((sql) => sql.replace('SELECT', `SELECT ${hint}`));
    const rows: unknown[][] = [];
    for (const sql of actor.random() < 0.5 ? [selects.join(' UNION ALL ')] : ['BEGIN', ...selects, 'COMMIT']) {
      const result = await client.rows(sql);
      if (Array.isArray(result)) rows.push(...result);
    }
    this.judge(actor.run.journal, rows, certain);
    return true;
  }

  /** `certain` are the transfers that had been acknowledged before the rows were read. */
  judge(journal: Journal, rows: unknown[][], certain: number[]): void {
    const ofKind = (kind: string) =>
      rows
        .filter(([first]) => first === kind)
        .map((row) => row.slice(1).map(Number) as [number, number, number, number]);
    const transfers = ofKind('transfer');
    const ids = new Set(transfers.map(([id]) => id));
    if (ids.size < transfers.length) journal.problem('doubled rows', 'a transfer came twice');
    for (const id of certain) if (!ids.has(id)) journal.problem('lost rows', `transfer ${id}`);
    for (const id of ids) if (!this.#possible.has(id)) journal.problem('wrong answers', `uncommitted transfer ${id}`);
    const gainOf = (account: number): number =>
      transfers.reduce(
        (sum, [, payer, payee, cents]) => sum + cents * (+(payee === account) - +(payer === account)),
        0,
      );
    for (const account of ACCOUNTS) {
      const found = ofKind('account').flatMap(([id, , , cents]) => (id === account ? [cents] : []));
      const expected = OPENING_CENTS + gainOf(account);
      if (!isDeepStrictEqual(found, [expected]))
        journal.problem('wrong answers', `account ${account} has [${found}], and its transfers give ${expected}`);
    }
  }

  async #commit(client: Client, id: number): Promise<void> {
    this.#possible.add(id);
    try {
      await client.rows('COMMIT');
      this.#certain.add(id);
    } catch (error) {
      if ((error as { errno?: number }).errno !== CONFLICT) throw error;
      this.#possible.delete(id);
      this.conflicts++;
    }
  }
}
