import { setMaxListeners } from 'node:events';
import { BulkheadError } from '../../common/errors.ts';

const ABANDONED = new BulkheadError('CANCELLED', 'Nothing needs this transfer any more');
const FINISHED = new BulkheadError('CANCELLED', 'The scan has moved on');

interface Flight<T> {
  names: readonly string[];
  results: Promise<T[]>;
  controller: AbortController;
  holders: number;
  /** Set when a holder has left without saying that it has finished with the results. */
  mayBeInUse?: boolean;
}

/** Who wants a result, and for how long. */
export interface Holder {
  /** Aborted when the result is no longer needed, whether or not it has come. */
  signal: AbortSignal;
  /** Not empty when the holder's transfers are slowed on purpose. Only holders of the same lane then share them. */
  lane: string;
}

/** A controller that many transfers listen to. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

export function abandon(controller: AbortController): void {
  controller.abort(ABANDONED);
}

/** Also promises that the holder's results will never be touched again. */
export function finish(controller: AbortController): void {
  controller.abort(FINISHED);
}

/**
 * Fetches each key once, however many want it. A fetch belongs to nobody: it stops only when all its holders have
 * left, and until then its results stay at hand for newcomers.
 */
export class Flights<T> {
  readonly #byName = new Map<string, { flight: Flight<T>; index: number }>();
  readonly #dispose: ((result: T) => void) | undefined;

  /** `dispose` is given each result once all its holders have finished. */
  constructor(dispose?: (result: T) => void) {
    this.#dispose = dispose;
  }

  /** `fetch` is given the items that nobody is fetching, and gives a result for each. */
  async get<Item extends { key: string }>(
    items: readonly Item[],
    { signal, lane }: Holder,
    fetch: (items: Item[], signal: AbortSignal) => Promise<T[]>,
  ): Promise<T[]> {
    signal.throwIfAborted();
    const find = ({ key }: Item): { flight: Flight<T>; index: number } | undefined =>
      this.#byName.get(key) ?? this.#byName.get(lane + key);
    const unfetched = [...new Map(items.filter((item) => !find(item)).map((item) => [item.key, item])).values()];
    if (unfetched.length > 0) {
      const controller = sharedController();
      const names = unfetched.map(({ key }) => lane + key);
      const flight = { names, results: fetch(unfetched, controller.signal), controller, holders: 0 };
      for (const [index, name] of names.entries()) this.#byName.set(name, { flight, index });
      flight.results.catch(() => this.#end(flight));
    }
    const seats = items.flatMap((item) => find(item) ?? []);
    for (const flight of new Set(seats.map((seat) => seat.flight))) {
      flight.holders++;
      signal.addEventListener('abort', () => this.#leave(flight, signal.reason === FINISHED));
    }
    return Promise.all(seats.map(async ({ flight, index }) => (await flight.results)[index] as T));
  }

  #leave(flight: Flight<T>, finished: boolean): void {
    flight.mayBeInUse ||= !finished;
    if (--flight.holders > 0) return;
    this.#end(flight);
    const dispose = this.#dispose;
    if (dispose && !flight.mayBeInUse) flight.results.then((results) => results.forEach(dispose)).catch(() => {});
  }

  #end(flight: Flight<T>): void {
    if (flight.controller.signal.aborted) return;
    for (const name of flight.names) this.#byName.delete(name);
    abandon(flight.controller);
  }
}
