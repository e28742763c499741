import { type Linked, LruQueue } from './lru-queue.ts';

/** In the order in which they give up their entries. */
export const TIERS = ['probation', 'protected', 'ttl'] as const;
export type Tier = (typeof TIERS)[number];

/** Owns what warm-up brought in and what a restart found unlisted, until a workload group uses it. */
export const NO_GROUP = '';

/** What the protected and TTL tiers may hold together. The rest is left for newcomers to prove themselves in. */
const RETAINED_SHARE = 0.8;
/** So that tables with a TTL cannot crowd out everything that is merely hot. */
const TTL_SHARE = 0.5;
/** A day covers nightly jobs. After that a group's idle share goes to those who need it. */
const IDLE_MS = 25 * 3600 * 1000;

/** What an entry takes on the heap besides its key, with its share of the ghosts. */
const ENTRY_BYTES = 256;

/** There can be a ghost, which keeps only a key, for each entry. */
const memoryOf = (key: string): number => ENTRY_BYTES + 2 * key.length;

export interface Visit {
  group: string;
  /** Tells one fragment from another: an entry is hot only once two have used it. */
  reader: number;
  keepUntilMs: number;
}

export interface EntryState {
  key: string;
  bytes: number;
  group: string;
  tier: Tier;
  uses: number;
  usedAtMs: number;
  keepUntilMs: number;
}

export interface Entry extends EntryState, Linked<Entry> {
  lastReader: number;
}

type Share = Record<Tier, LruQueue<Entry>>;

/**
 * Decides what stays in one cache folder. It touches no file.
 *
 * An entry starts on probation and is protected once a second reader uses it, or when it returns soon after being
 * evicted. Only probation is evicted from while it holds anything, so a scan cannot displace what is hot. Each workload
 * group has queues of its own, and whichever holds the most in a tier gives way first.
 */
export class EvictionPolicy {
  readonly tierBytes: Record<Tier, number> = { probation: 0, protected: 0, ttl: 0 };
  /** An estimate of what this index takes. */
  memoryBytes = 0;
  readonly #entries = new Map<string, Entry>();
  readonly #shares = new Map<string, Share>();
  /** Keys lately evicted, in two generations that together stand for at most the capacity. */
  #ghosts = { young: new Set<string>(), old: new Set<string>(), youngBytes: 0 };
  #capacityBytes: number;
  #nextExpiryMs = Number.POSITIVE_INFINITY;
  readonly #now: () => number;

  constructor(capacityBytes: number, now: () => number = Date.now) {
    this.#capacityBytes = capacityBytes;
    this.#now = now;
  }

  get size(): number {
    return this.#entries.size;
  }

  get usedBytes(): number {
    return this.tierBytes.probation + this.tierBytes.protected + this.tierBytes.ttl;
  }

  get capacityBytes(): number {
    return this.#capacityBytes;
  }

  /** The caller then evicts until the entries fit. */
  set capacityBytes(bytes: number) {
    this.#capacityBytes = bytes;
    this.#rebalance();
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key);
  }

  /** `uses` above 1 says that the chunk has already proved hot elsewhere. */
  add(key: string, bytes: number, { group, reader, keepUntilMs }: Visit, uses = 1): Entry {
    const returned = this.#ghosts.young.delete(key) || this.#ghosts.old.delete(key);
    const state = { key, bytes, group, uses: returned ? uses + 1 : uses, usedAtMs: this.#now(), keepUntilMs };
    const entry = this.restore({ ...state, tier: this.#earnedTier(state) });
    entry.lastReader = reader;
    return entry;
  }

  restore({ key, bytes, group, tier, uses, usedAtMs, keepUntilMs }: EntryState): Entry {
    const entry = {
      key,
      bytes,
      group,
      tier,
      uses,
      usedAtMs,
      keepUntilMs,
      lastReader: -1,
      older: undefined,
      newer: undefined,
    };
    this.#entries.set(key, entry);
    this.memoryBytes += memoryOf(key);
    this.#link(entry);
    this.#rebalance();
    return entry;
  }

  use(entry: Entry, { group, reader, keepUntilMs }: Visit): void {
    if (entry.lastReader === reader) return;
    this.#unlink(entry);
    if (entry.tier === 'probation' || entry.group === NO_GROUP) entry.group = group;
    entry.lastReader = reader;
    entry.uses++;
    entry.usedAtMs = this.#now();
    entry.keepUntilMs = keepUntilMs;
    entry.tier = this.#earnedTier(entry);
    this.#link(entry);
    this.#rebalance();
  }

  remove(entry: Entry): void {
    this.#unlink(entry);
    this.#entries.delete(entry.key);
    this.memoryBytes -= memoryOf(entry.key);
  }

  /** Removes and gives the entry that deserves its place least. */
  evict(): Entry | undefined {
    const victim = this.#oldestOfLargest(['probation']) ?? this.#oldestOfLargest(['protected', 'ttl']);
    if (victim === undefined) return undefined;
    this.remove(victim);
    const ghosts = this.#ghosts;
    ghosts.young.add(victim.key);
    ghosts.youngBytes += victim.bytes;
    if (ghosts.youngBytes > this.#capacityBytes / 2 || ghosts.young.size > this.size / 2 + 16) {
      this.#ghosts = { young: new Set(), old: ghosts.young, youngBytes: 0 };
    }
    return victim;
  }

  /** Demotes what has sat idle or outlived its TTL. */
  age(): void {
    const now = this.#now();
    const anyExpired = this.#nextExpiryMs <= now;
    if (anyExpired) this.#nextExpiryMs = Number.POSITIVE_INFINITY;
    for (const [group, share] of this.#shares) {
      for (const entry of anyExpired ? share.ttl.toArray() : []) {
        if (entry.keepUntilMs > now) this.#nextExpiryMs = Math.min(this.#nextExpiryMs, entry.keepUntilMs);
        else this.#move(entry, this.#earnedTier(entry));
      }
      while (share.protected.oldest && now - share.protected.oldest.usedAtMs > IDLE_MS) {
        this.#move(share.protected.oldest, 'probation');
      }
      if (TIERS.every((tier) => share[tier].oldest === undefined)) this.#shares.delete(group);
    }
  }

  /** Within each queue, the least recently used comes first. */
  entries(): Entry[] {
    const none: Entry[] = [];
    return none.concat(...TIERS.flatMap((tier) => [...this.#shares.values()].map((share) => share[tier].toArray())));
  }

  #earnedTier({ keepUntilMs, uses }: Pick<EntryState, 'keepUntilMs' | 'uses'>): Tier {
    if (keepUntilMs > this.#now()) return 'ttl';
    return uses > 1 ? 'protected' : 'probation';
  }

  #rebalance(): void {
    const demoteOne = (tiers: Tier[]): void => {
      const entry = this.#oldestOfLargest(tiers) as Entry;
      this.#move(entry, entry.tier === 'ttl' && entry.uses > 1 ? 'protected' : 'probation');
    };
    const { tierBytes } = this;
    while (tierBytes.ttl > TTL_SHARE * this.#capacityBytes) demoteOne(['ttl']);
    while (tierBytes.protected + tierBytes.ttl > RETAINED_SHARE * this.#capacityBytes) demoteOne(['protected', 'ttl']);
  }

  /** From the group that holds the most in those tiers, taking from the earlier tier first. */
  #oldestOfLargest(tiers: readonly Tier[]): Entry | undefined {
    let largest: Share | undefined;
    let largestBytes = 0;
    for (const share of this.#shares.values()) {
      const bytes = tiers.reduce((sum, tier) => sum + share[tier].bytes, 0);
      if (bytes > largestBytes) [largest, largestBytes] = [share, bytes];
    }
    return tiers.map((tier) => largest?.[tier].oldest).find((entry) => entry !== undefined);
  }

  #move(entry: Entry, tier: Tier): void {
    this.#unlink(entry);
    entry.tier = tier;
    this.#link(entry);
  }

  #link(entry: Entry): void {
    let share = this.#shares.get(entry.group);
    if (share === undefined) {
      share = { probation: new LruQueue(), protected: new LruQueue(), ttl: new LruQueue() };
      this.#shares.set(entry.group, share);
    }
    share[entry.tier].push(entry);
    this.tierBytes[entry.tier] += entry.bytes;
    if (entry.tier === 'ttl') this.#nextExpiryMs = Math.min(this.#nextExpiryMs, entry.keepUntilMs);
  }

  #unlink(entry: Entry): void {
    this.#shares.get(entry.group)?.[entry.tier].remove(entry);
    this.tierBytes[entry.tier] -= entry.bytes;
  }
}
