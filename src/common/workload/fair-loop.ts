import { FairQueue, Party, type Standing } from './fair-queue.ts';
import { DEFAULT_LIMITS } from './model.ts';

/** The loop looks at its sockets again once turns have taken this long. */
const SHARED_TURN_MS = 0.2;
const LONE_TURN_MS = 1;
/** A party that has had the loop to itself for this long starts its work without queueing. */
const ALONE_MS = 30_000;
/** So a flood of statements gets no more than one of them past the queue in this time. */
const SPARSE_MS = 0.5;
/** A query that is older than this is no longer waited for. */
const YOUNG_MS = 10;
/** The most of their time that parties spend waiting for the queries of those that outclass them. */
const PATIENCE = 0.15;
/** As in the engine's scheduler. */
const OUTCLASSING_RATIO = 10;
const LATELY_MS = 2000;

const RESOLVED = Promise.resolve();

/** For work that no workload group waits for. It always queues, and makes nobody else do so. */
export const BACKGROUND = new Party({ ...DEFAULT_LIMITS, cpuWeight: 1 });

function outclasses(query: Standing, other: Standing): boolean {
  if (other.exclusiveCpuCores > 0 || other.minCpuPercent > 0) return false;
  return query.exclusiveCpuCores > 0 || query.cpuWeight >= OUTCLASSING_RATIO * other.cpuWeight;
}

interface Passage {
  party: Party;
  youngUntilMs: number;
}

/**
 * Shares an event loop between workload groups, by weight. A turn lasts until its work next waits for something
 * outside the loop, or asks for another, and its party is charged for the time.
 */
export class FairLoop {
  readonly #now: () => number;
  readonly #queue = new FairQueue<() => void>();
  #holder: Party | undefined;
  #turnStartMs = 0;
  #latest: Party | undefined;
  #sharedUntilMs = 0;
  /** While a round of turns is being given. */
  #roundEndMs: number | undefined;
  #isRoundDue = false;
  /** The queries that have lately begun elsewhere, oldest first. One that has ended is no longer young. */
  readonly #passages: Passage[] = [];
  readonly #lastQueryMs = new Map<Party, number>();
  /** While all who wait are giving way to one of those. */
  #pause: { passage: Passage; startMs: number; timer: NodeJS.Timeout } | undefined;
  /** The pauses so far are paid for at this time. */
  #paidUntilMs = Number.NEGATIVE_INFINITY;

  constructor(now = () => performance.now()) {
    this.#now = now;
  }

  /** Whose turn it is, if the code that is running has one. */
  get holder(): Party | undefined {
    return this.#holder;
  }

  /** Whether several workload groups have used it lately. */
  get isShared(): boolean {
    return this.#now() < this.#sharedUntilMs;
  }

  /** Call before each step of a party's work. Undefined means that the step may run at once. */
  turn(party: Party): Promise<void> | undefined {
    const nowMs = this.#now();
    if (party === this.#holder) return nowMs - this.#turnStartMs < this.#turnMs(nowMs) ? undefined : this.#wait(party);
    if (party === BACKGROUND) return this.#wait(party);
    if (party !== this.#latest) {
      if (this.#latest) this.#sharedUntilMs = nowMs + ALONE_MS;
      this.#latest = party;
    }
    if (this.#holder || (nowMs < this.#sharedUntilMs && !this.#mayJump(party, nowMs))) return this.#wait(party);
    this.#start(party, nowMs);
    return undefined;
  }

  /**
   * For a query that starts. Gives what to call at its end. Meanwhile the parties that its own outclasses get no turn:
   * a loop that never sleeps competes for a core with the other processes that the query goes through.
   */
  begin(party: Party): () => void {
    const nowMs = this.#now();
    const passage = { party, youngUntilMs: nowMs + YOUNG_MS };
    if (!this.#lastQueryMs.has(party)) this.#forgetIdle(nowMs);
    this.#lastQueryMs.set(party, nowMs);
    this.#dropOldPassages(nowMs);
    this.#passages.push(passage);
    return () => {
      passage.youngUntilMs = nowMs;
      if (this.#pause?.passage === passage) this.#planRound();
    };
  }

  /** Whether a party that outclasses this one has lately begun a query. */
  isOutclassed({ standing }: Party): boolean {
    this.#forgetIdle(this.#now());
    return [...this.#lastQueryMs.keys()].some((other) => outclasses(other.standing, standing));
  }

  #forgetIdle(nowMs: number): void {
    for (const [party, atMs] of this.#lastQueryMs) if (nowMs - atMs > LATELY_MS) this.#lastQueryMs.delete(party);
  }

  /** A party whose work comes seldom, and that would be served next, need not wait for the loop's other sockets. */
  #mayJump(party: Party, nowMs: number): boolean {
    const isSparse = nowMs - party.turnEndMs >= SPARSE_MS;
    return (
      isSparse && this.#roundEndMs === undefined && this.#queue.wouldBeNext(party) && !this.#passageAhead(party, nowMs)
    );
  }

  #turnMs(nowMs: number): number {
    return nowMs < this.#sharedUntilMs || this.#holder === BACKGROUND ? SHARED_TURN_MS : LONE_TURN_MS;
  }

  #wait(party: Party): Promise<void> {
    return new Promise((resume) => {
      this.#queue.push(party, resume);
      if (this.#roundEndMs === undefined) this.#planRound();
    });
  }

  #start(party: Party, nowMs: number): void {
    this.#holder = party;
    this.#turnStartMs = nowMs;
    void RESOLVED.then(this.#awaitEnd);
  }

  /** A tick that a promise asks for comes once no promise has anything left to do. */
  readonly #awaitEnd = (): void => process.nextTick(this.#end);

  readonly #end = (): void => {
    const [party, nowMs] = [this.#holder as Party, this.#now()];
    this.#holder = undefined;
    party.loopMs += nowMs - this.#turnStartMs;
    party.turnEndMs = nowMs;
    this.#queue.charge(party, nowMs - this.#turnStartMs);
    if (this.#roundEndMs === undefined) return;
    // Whoever has the loop to itself should not wait longer for that.
    if (party === BACKGROUND) this.#roundEndMs = Math.min(this.#roundEndMs, this.#turnStartMs + SHARED_TURN_MS);
    this.#giveTurn(nowMs);
  };

  readonly #planRound = (): void => {
    if (!this.#isRoundDue) setImmediate(this.#startRound);
    this.#isRoundDue = true;
  };

  readonly #startRound = (): void => {
    const nowMs = this.#now();
    this.#isRoundDue = false;
    if (this.#pause) {
      const { startMs, timer } = this.#pause;
      clearTimeout(timer);
      this.#paidUntilMs = Math.max(this.#paidUntilMs, startMs) + (nowMs - startMs) / PATIENCE;
      this.#pause = undefined;
    }
    this.#roundEndMs = nowMs + this.#turnMs(nowMs);
    this.#giveTurn(nowMs);
  };

  #giveTurn(nowMs: number): void {
    const isOver = nowMs >= (this.#roundEndMs as number);
    const isPatient = this.#paidUntilMs - nowMs < YOUNG_MS / PATIENCE;
    let awaited: Passage | undefined;
    const mayGo = (party: Party): boolean => {
      const ahead = isPatient ? this.#passageAhead(party, nowMs) : undefined;
      awaited ??= ahead;
      return !ahead;
    };
    const next = isOver ? undefined : this.#queue.shift(mayGo);
    if (next) {
      next[1]();
      this.#start(next[0], nowMs);
      return;
    }
    this.#roundEndMs = undefined;
    if (awaited) {
      const timer = setTimeout(this.#planRound, awaited.youngUntilMs - nowMs);
      this.#pause = { passage: awaited, startMs: nowMs, timer };
    } else if (!this.#queue.isEmpty) this.#planRound();
  }

  #passageAhead({ standing }: Party, nowMs: number): Passage | undefined {
    this.#dropOldPassages(nowMs);
    return this.#passages.find(
      ({ party, youngUntilMs }) => youngUntilMs > nowMs && outclasses(party.standing, standing),
    );
  }

  #dropOldPassages(nowMs: number): void {
    while (this.#passages[0] && this.#passages[0].youngUntilMs <= nowMs) this.#passages.shift();
  }
}

/** This thread's. */
export const loop = new FairLoop();
