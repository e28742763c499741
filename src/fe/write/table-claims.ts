/**
 * Any commit to a key table makes a load catch up, so one whose repair is slow could lose to another FE for ever.
 * It then claims the table for a while, and the others wait. The rows are right whether or not they do.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OutdatedError } from '../catalog/apply-change.ts';
import type { Catalog, CatalogTransaction } from '../catalog/catalog.ts';
import type { Table } from '../catalog/table.ts';

const LOSSES_BEFORE_CLAIM = 2;
/** A claim lasts for a few tries as long as the last. An FE that dies with one holds the others back that long. */
const TRIES_PER_CLAIM = 4;
const MIN_CLAIM_MS = 250;
const MAX_CLAIM_MS = 30_000;
const POLL_MS = 10;

class ClaimedError extends OutdatedError {}

/** One commit's standing with the key tables among its own. */
export class TableClaim {
  readonly #catalog: Catalog;
  readonly #tables: Table[];
  readonly #id = randomUUID();
  #losses = 0;
  #triedAtMs = Date.now();

  constructor(catalog: Catalog, tables: readonly Table[]) {
    this.#catalog = catalog;
    this.#tables = tables.filter(({ key }) => key);
  }

  /** For the transaction that commits. It ends this claim, or throws if there is another. */
  async require(tx: CatalogTransaction): Promise<void> {
    const [claimed] = await this.#claimedByOthers(tx);
    if (claimed) throw new ClaimedError(claimed);
    if (this.#losses >= LOSSES_BEFORE_CLAIM) await this.#set(tx, 0);
  }

  /** Ends when it is time to try again. */
  async after(error: OutdatedError, signal: AbortSignal | undefined): Promise<void> {
    if (error instanceof ClaimedError) {
      do await sleep(POLL_MS);
      while (!signal?.aborted && (await this.#catalog.read((tx) => this.#claimedByOthers(tx))).length > 0);
    } else if (this.#tables.length > 0 && ++this.#losses >= LOSSES_BEFORE_CLAIM) {
      const forMs = Math.min(MAX_CLAIM_MS, Math.max(MIN_CLAIM_MS, TRIES_PER_CLAIM * (Date.now() - this.#triedAtMs)));
      await this.#catalog.write([], async (tx) => {
        if ((await this.#claimedByOthers(tx)).length === 0) await this.#set(tx, Date.now() + forMs);
      });
    }
    this.#triedAtMs = Date.now();
  }

  async #claimedByOthers(tx: CatalogTransaction): Promise<Table[]> {
    if (this.#tables.length === 0) return [];
    const rows = await tx
      .selectFrom('tables')
      .select('id')
      .where('id', 'in', this.#ids)
      .where('claimed_until_ms', '>', Date.now())
      .where('claimed_by', '!=', this.#id)
      .execute();
    return this.#tables.filter((table) => rows.some(({ id }) => id === table.id));
  }

  async #set(tx: CatalogTransaction, untilMs: number): Promise<void> {
    const claim = { claimed_by: this.#id, claimed_until_ms: untilMs };
    await tx.updateTable('tables').set(claim).where('id', 'in', this.#ids).execute();
  }

  get #ids(): number[] {
    return this.#tables.map(({ id }) => id);
  }
}
