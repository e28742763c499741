type Listener = () => void;

/**
 * An AbortController and its signal in one, for what happens thousands of times a second: making and aborting Node's
 * own costs a tenth of a key lookup. Its signal serves wherever one is listened to, but not in `AbortSignal.any`.
 */
export class Stop {
  aborted = false;
  reason: unknown;
  #listeners: Listener[] = [];

  get signal(): AbortSignal {
    return this as unknown as AbortSignal;
  }

  readonly abort = (reason: Error): void => {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (let listener = this.#listeners.shift(); listener; listener = this.#listeners.shift()) listener();
  };

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  addEventListener(type: string, listener: Listener, options?: { signal?: AbortSignal }): void {
    if (type !== 'abort' || this.aborted || this.#listeners.includes(listener)) return;
    this.#listeners.push(listener);
    options?.signal?.addEventListener('abort', () => this.removeEventListener(type, listener));
  }

  removeEventListener(_type: string, listener: Listener): void {
    const at = this.#listeners.indexOf(listener);
    if (at < 0) return;
    // `splice` would make a list of what it takes out.
    for (let to = at; to + 1 < this.#listeners.length; to++) this.#listeners[to] = this.#listeners[to + 1] as Listener;
    this.#listeners.pop();
  }
}

/** Settles as `work` does, or as soon as the signal is aborted. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).then(() => signal.removeEventListener('abort', abort));
  });
}
