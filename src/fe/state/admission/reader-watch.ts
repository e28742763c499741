/** How long a query keeps its slot while its client keeps it waiting, and how it loses and regains it. */
export interface Patience {
  patienceMs: number;
  giveUp(): void;
  takeBack(): Promise<void>;
}

/** Takes a query's slot away while its client keeps it waiting. The BEs do no work for it then. */
export class ReaderWatch {
  readonly #patience: Patience;
  /** Waits add up, or a client that reads a trickle would keep the slot. */
  #waitedMs = 0;
  #sinceMs = 0;
  #timer: NodeJS.Timeout | undefined;
  #hasSlot = true;

  constructor(patience: Patience) {
    this.#patience = patience;
  }

  /** Rows are about to be given to the client. */
  wait(): void {
    this.#sinceMs = performance.now();
    const loseSlot = (): void => {
      this.#hasSlot = false;
      this.#patience.giveUp();
    };
    this.#timer = setTimeout(loseSlot, Math.max(1, this.#patience.patienceMs - this.#waitedMs));
  }

  /** The client has taken them. Resolves once the query has a slot. */
  async resume(): Promise<void> {
    this.stop();
    this.#waitedMs += performance.now() - this.#sinceMs;
    if (this.#hasSlot) return;
    await this.#patience.takeBack();
    this.#hasSlot = true;
    this.#waitedMs = 0;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
