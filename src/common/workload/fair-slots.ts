import { FairQueue, type Party } from './fair-queue.ts';

/** Shares a few threads between workload groups. Their jobs cannot be paused, so no group gets the last thread too. */
export class FairSlots {
  readonly #queue = new FairQueue<() => void>();
  readonly #holders: Party[] = [];
  readonly #count: number;

  constructor(count: number) {
    this.#count = count;
  }

  async run<T>(party: Party, job: () => Promise<T>): Promise<T> {
    await new Promise<void>((start) => {
      this.#queue.push(party, start);
      this.#admit();
    });
    const startMs = performance.now();
    try {
      return await job();
    } finally {
      const ms = performance.now() - startMs;
      party.threadMs += ms;
      this.#queue.charge(party, ms);
      this.#holders.splice(this.#holders.indexOf(party), 1);
      this.#admit();
    }
  }

  #admit(): void {
    const most = Math.max(1, this.#count - 1);
    while (this.#holders.length < this.#count) {
      const next = this.#queue.shift((party) => this.#holders.filter((holder) => holder === party).length < most);
      if (!next) return;
      this.#holders.push(next[0]);
      next[1]();
    }
  }
}
