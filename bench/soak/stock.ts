/** A partitioned key table. Each writer has keys of its own, so it knows just what they hold, in files that all share. */
import { isDeepStrictEqual } from 'node:util';
import { put } from '../../test/support/stream-load.ts';
import type { AnyActor, Client } from './actor.ts';

const KEYS_PER_WRITER = 60;
const KEPT_DAYS = 7;
const DAY_MS = 86_400_000;
const START_MS = Date.now();

const daysAgo = (days: number): string => new Date(START_MS - days * DAY_MS).toISOString().slice(0, 10);
const dayOf = (sku: number): string => daysAgo(sku % 3);

const RETENTION = `'partition_ttl' = '${KEPT_DAYS} DAY'`;
export const CREATE_STOCK = `CREATE TABLE stock (day DATE NOT NULL, sku INT NOT NULL, writer INT, quantity INT)
  UNIQUE KEY (day, sku) PARTITION BY date_trunc('day', day) PROPERTIES (${RETENTION})`;

interface Write {
  client: Client;
  writer: number;
  skus: number[];
  /** No other write has it. */
  quantity: number;
}

const valuesOf = ({ writer, skus, quantity }: Write): string =>
  skus.map((sku) => `('${dayOf(sku)}', ${sku}, ${writer}, ${quantity})`).join();

/** The label keeps an attempt that seemed to fail from landing after a later write. */
async function load({ client, writer, skus, quantity }: Write, headers: Record<string, string> = {}): Promise<boolean> {
  const body = skus.map((sku) => [dayOf(sku), sku, writer, quantity].join('\t')).join('\n');
  const url = `${client.frontend.httpUrl}/api/bench/stock/_stream_load`;
  const reply = await put(url, body, { label: `stock_${writer}_${quantity}`, ...headers });
  if (reply.Status === 'Label Already Exists') return reply.ExistingJobStatus === 'FINISHED';
  if (reply.Status !== 'Success') throw new Error(reply.Message);
  return true;
}

/** Each can be repeated. */
const WRITES: [kind: string, effect: 'upsert' | 'update' | 'delete', send: (write: Write) => Promise<unknown>][] = [
  ['Upsert', 'upsert', (write) => write.client.rows(`INSERT INTO stock VALUES ${valuesOf(write)}`)],
  ['Stream Load of keys', 'upsert', load],
  [
    'MERGE',
    'upsert',
    (write) =>
      write.client.rows(`MERGE INTO stock USING (VALUES ${valuesOf(write)}) AS given (day, sku, writer, quantity)
        ON stock.sku = given.sku WHEN MATCHED THEN UPDATE SET quantity = given.quantity
        WHEN NOT MATCHED THEN INSERT VALUES (given.day, given.sku, given.writer, given.quantity)`),
  ],
  [
    'UPDATE',
    'update',
    ({ client, skus, quantity }) => client.rows(`UPDATE stock SET quantity = ${quantity} WHERE sku IN (${skus})`),
  ],
  ['DELETE of keys', 'delete', ({ client, skus }) => client.rows(`DELETE FROM stock WHERE sku IN (${skus})`)],
  ['Stream Load of delete markers', 'delete', (write) => load(write, { merge_type: 'DELETE' })],
];

export class StockWriter {
  readonly #writer: number;
  readonly #quantities = new Map<number, number>();
  #writes = 0;

  constructor(writer: number) {
    this.#writer = writer;
  }

  async write(actor: AnyActor): Promise<void> {
    const [kind, effect, send] = actor.pick(WRITES);
    const pickSku = (): number => this.#writer + 10 * Math.floor(actor.random() * KEYS_PER_WRITER);
    const skus = [...new Set(Array.from({ length: actor.pick([1, 4, 20]) }, pickSku))];
    const quantity = ++this.#writes;
    await actor.insist(kind, (client) => send({ client, writer: this.#writer, skus, quantity }));
    for (const sku of skus) {
      if (effect === 'delete') this.#quantities.delete(sku);
      else if (effect === 'upsert' || this.#quantities.has(sku)) this.#quantities.set(sku, quantity);
    }
    await actor.attempt('Query of keys', (client) => this.check(actor, client));
  }

  async check(actor: AnyActor, client: Client, hint = ''): Promise<true> {
    const { journal } = actor.run;
    const rows = await client.rows(`SELECT ${hint} sku, quantity, writer FROM stock ORDER BY sku`);
    const skus = new Set(rows.map(([sku]) => sku));
    if (skus.size < rows.length) journal.problem('doubled rows', 'a key of stock came twice', rows.length - skus.size);
    const found = rows.filter(([, , writer]) => writer === this.#writer).map(([sku, quantity]) => [sku, quantity]);
    const expected = [...this.#quantities].sort(([left], [right]) => left - right);
    if (!isDeepStrictEqual(found, expected))
      journal.problem('wrong answers', `stock has ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
    return true;
  }
}

/** Writes a day that has expired, and has retention drop it. */
export async function expireStock(actor: AnyActor): Promise<void> {
  const age = KEPT_DAYS + actor.pick([5, 6, 7]);
  await actor.attempt('Retention', async (client) => {
    await client.rows(`INSERT INTO stock VALUES ('${daysAgo(age)}', -${age}, NULL, 0)`);
    return client.rows(`ALTER TABLE stock SET (${RETENTION})`);
  });
}
