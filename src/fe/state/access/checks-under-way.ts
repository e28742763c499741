const MAX_PER_ADDRESS = 4;

/**
 * The logins that are waiting for the directory. The throttle learns of a failure only afterwards, so without a bound
 * a burst of guesses would all pass it. A pool's connections also come to share one bind.
 */
export class ChecksUnderWay {
  readonly #addresses = new Map<string, Map<string, Promise<unknown>>>();

  /** What to wait for before asking again, if anything. */
  obstacle(address: string, user: string): Promise<unknown> | undefined {
    const checks = this.#addresses.get(address);
    return checks?.get(user) ?? (checks && checks.size >= MAX_PER_ADDRESS ? Promise.race(checks.values()) : undefined);
  }

  add(address: string, user: string, check: Promise<unknown>): void {
    const checks = this.#addresses.get(address) ?? new Map<string, Promise<unknown>>();
    const end = (): void => {
      if (checks.get(user) !== ended) return;
      checks.delete(user);
      if (checks.size === 0) this.#addresses.delete(address);
    };
    const ended = check.then(end, end);
    this.#addresses.set(address, checks.set(user, ended));
  }
}
