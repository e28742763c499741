/**
 * A writer that is slow could lose to quicker ones for ever: a load whose repair another FE outdates, or a large UPDATE.
 * It then claims the table for a while, and the others that delete rows wait. The rows are right whether or not they do.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OutdatedError } from '../catalog/apply-change.ts';
import type { Catalog, CatalogTransaction } from '../catalog/catalog.ts';
import type { ConflictError } from '../catalog/change.ts';
import type { Table } from '../catalog/table.ts';

const LOSSES_BEFORE_CLAIM = 2;
/** A claim lasts for a few tries as long as the last. An FE that dies with one holds the others back that long. */
const TRIES_PER_CLAIM = 4;
const MIN_CLAIM_MS = 250;
const MAX_CLAIM_MS = 30_000;
const POLL_MS = 10;
const RENEWALS_PER_CLAIM = 3;

class ClaimedError extends OutdatedError {}

/** One writer's standing with its tables. */
export class TableClaim {
  readonly #catalog: Catalog;
  readonly #tables: readonly Table[];
  readonly #id = randomUUID();
  #losses = 0;
  #triedAtMs = Date.now();
  #renewal: NodeJS.Timeout | undefined;

  constructor(catalog: Catalog, tables: readonly Table[]) {
    this.#catalog = catalog;
    this.#tables = tables;
  }

  get isHeld(): boolean {
    return this.#renewal !== undefined;
  }

  /** For the transaction that commits. It throws if another has a claim. */
  async require(tx: CatalogTransaction): Promise<void> {
    const [claimed] = await this.#claimedByOthers(tx);
    if (claimed) throw new ClaimedError(claimed);
  }

  /** Ends when it is time to try again. */
  async after(error: ConflictError, signal: AbortSignal | undefined): Promise<void> {
    if (error instanceof ClaimedError) {
      do await sleep(POLL_MS);
      while (!signal?.aborted && (await this.#catalog.read((tx) => this.#claimedByOthers(tx))).length > 0);
    } else if (++this.#losses >= LOSSES_BEFORE_CLAIM && !this.isHeld) {
      const forMs = Math.min(MAX_CLAIM_MS, Math.max(MIN_CLAIM_MS, TRIES_PER_CLAIM * (Date.now() - this.#triedAtMs)));
      const claim = (): Promise<boolean> =>
        this.#catalog.write([], async (tx) => {
          const isFree = (await this.#claimedByOthers(tx)).length === 0;
          if (isFree && this.isHeld) await this.#set(tx, Date.now() + forMs);
          return isFree;
        });
      this.#renewal = setInterval(() => void claim().catch(() => {}), forMs / RENEWALS_PER_CLAIM).unref();
      if (!(await claim())) await this.release();
    }
    this.#triedAtMs = Date.now();
  }

  /** If the catalog is away, the claim runs out by itself. */
  async release(): Promise<void> {
    if (!this.isHeld) return;
    clearInterval(this.#renewal);
    this.#renewal = undefined;
    const own = (tx: CatalogTransaction) =>
      tx.updateTable('tables').where('id', 'in', this.#ids).where('claimed_by', '=', this.#id);
    await this.#catalog.write([], (tx) => own(tx).set({ claimed_until_ms: 0 }).execute()).catch(() => {});
  }

  async #claimedByOthers(tx: CatalogTransaction): Promise<Table[]> {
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
