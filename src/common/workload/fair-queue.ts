import type { WorkloadLimits } from './model.ts';

export type Standing = Pick<WorkloadLimits, 'cpuWeight' | 'exclusiveCpuCores' | 'minCpuPercent'>;

/** A workload group, as it competes for a daemon's event loop and helper threads. */
export class Party {
  standing: Standing;
  /** The time for which it has held each. */
  loopMs = 0;
  threadMs = 0;
  /** How much of `loopMs` a BE has passed on to its scheduler. */
  chargedLoopMs = 0;
  turnEndMs = Number.NEGATIVE_INFINITY;

  constructor(standing: Standing) {
    this.standing = standing;
  }
}

/** A group with exclusive cores has no weight of its own. This is ten times the default. */
const EXCLUSIVE_WEIGHT = 100;

const weightOf = ({ standing }: Party): number =>
  standing.exclusiveCpuCores > 0 ? EXCLUSIVE_WEIGHT : standing.cpuWeight;

interface Account<Item> {
  party: Party;
  /** Time used, over weight. */
  spent: number;
  items: Item[];
}

/** Serves the party that has had the least time for its weight, and a party's own items in order of arrival. */
export class FairQueue<Item> {
  readonly #accounts = new WeakMap<Party, Account<Item>>();
  readonly #waiting = new Set<Account<Item>>();
  /** What the party that was served last had spent. None starts from less, so idle time is not saved up. */
  #level = 0;

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  push(party: Party, item: Item): void {
    const account = this.#accountOf(party);
    account.items.push(item);
    this.#waiting.add(account);
  }

  /** Whether an item of this party's would go before all that wait. */
  wouldBeNext(party: Party): boolean {
    const own = this.#accountOf(party);
    for (const account of this.#waiting) if (account === own || account.spent < own.spent) return false;
    return true;
  }

  /** Undefined if no party that `mayGo` is waiting. */
  shift(mayGo: (party: Party) => boolean): [Party, Item] | undefined {
    let next: Account<Item> | undefined;
    for (const account of this.#waiting) {
      if ((!next || account.spent < next.spent) && mayGo(account.party)) next = account;
    }
    if (!next) return undefined;
    this.#level = Math.max(this.#level, next.spent);
    if (next.items.length === 1) this.#waiting.delete(next);
    return [next.party, next.items.shift() as Item];
  }

  charge(party: Party, ms: number): void {
    const account = this.#accountOf(party);
    // Time that nobody else wanted is no debt.
    if (this.isEmpty) this.#level = account.spent;
    account.spent += ms / weightOf(party);
  }

  #accountOf(party: Party): Account<Item> {
    let account = this.#accounts.get(party);
    if (!account) {
      account = { party, spent: 0, items: [] };
      this.#accounts.set(party, account);
    }
    if (account.items.length === 0) account.spent = Math.max(account.spent, this.#level);
    return account;
  }
}
