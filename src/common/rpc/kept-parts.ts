/**
 * The parts of fragments that a BE keeps for the life of a stream: plans, lists of columns, and objects. A part is
 * known by its identity at both ends, so it must never be changed, and whatever is worked out from it can be memoised.
 */
import type { FragmentRequest, Part } from '../../generated/backend.ts';
import type { Exchange, Fragment, Kept_Table } from '../../generated/fragment.ts';
import type { DataObject, TableInput } from '../../generated/table.ts';
import { BulkheadError, invalid } from '../errors.ts';
import { MAX_KEPT_PART_BYTES } from '../limits.ts';

/** A full stream starts afresh no more often than this, or a table that is too large would be sent twice over. */
const FORGET_AFTER_MS = 3000;

const NONE: never[] = [];
const NO_PART: Part = { nodes: NONE, resultTypes: NONE, columns: NONE, object: undefined };

function mapSenders(exchanges: Exchange[], map: (fragment: Fragment) => Fragment): Exchange[] {
  if (exchanges.length === 0) return exchanges;
  return exchanges.map(({ types, senders }) => ({
    types,
    senders: senders.map(({ address, fragment }) => ({ address, fragment: fragment && map(fragment) })),
  }));
}

/** The caller's end. A part is kept when it is sent for the second time, and a kept plan's objects at once. */
export class SentParts {
  readonly #encode: (part: Part) => Buffer;
  /** 0 for one that has been sent only once. */
  #ids = new WeakMap<object, number>();
  #count = 0;
  #bytes = 0;
  #isFull = false;
  #startedAtMs = performance.now();
  #request: Pick<FragmentRequest, 'forget' | 'keep'> = { forget: false, keep: [] };

  constructor(encode: (part: Part) => Buffer) {
    this.#encode = encode;
  }

  /** The fields of the request that starts it. */
  abridge(whole: Fragment): Pick<FragmentRequest, 'forget' | 'keep' | 'fragment'> {
    if (this.#isFull && performance.now() - this.#startedAtMs > FORGET_AFTER_MS) this.forget();
    const fragment = this.#abridge(whole);
    const { forget, keep } = this.#request;
    this.#request = { forget: false, keep: [] };
    return { forget, keep, fragment };
  }

  /** Also for when a request could not be sent. */
  forget(): void {
    this.#ids = new WeakMap();
    [this.#count, this.#bytes, this.#isFull, this.#startedAtMs] = [0, 0, false, performance.now()];
    this.#request = { forget: true, keep: [] };
  }

  readonly #abridge = (whole: Fragment): Fragment => {
    const { nodes, resultTypes } = whole;
    const plan = this.#ids.get(nodes) || this.#meet(nodes, { nodes, resultTypes });
    const kept = { plan, tables: [] as Kept_Table[] };
    // A plain copy is several times quicker than one with changes.
    const fragment = { ...whole };
    fragment.kept = kept;
    if (plan) fragment.nodes = fragment.resultTypes = NONE;
    fragment.tables = whole.tables.map((given): TableInput => {
      const columns = this.#ids.get(given.columns) || this.#meet(given.columns, { columns: given.columns });
      const objects = given.objects.map((object) => this.#ids.get(object) || this.#meet(object, { object }, plan > 0));
      kept.tables.push({ columns, objects });
      const table = { ...given };
      if (columns) table.columns = NONE;
      table.objects = objects.includes(0) ? given.objects.filter((_, at) => objects[at] === 0) : NONE;
      return table;
    });
    fragment.exchanges = mapSenders(whole.exchanges, this.#abridge);
    return fragment;
  };

  /** Its new id, or 0. */
  #meet(key: object, part: Partial<Part>, isLikelyToRecur = false): number {
    if (this.#isFull) return 0;
    if (!isLikelyToRecur && !this.#ids.has(key)) {
      this.#ids.set(key, 0);
      return 0;
    }
    const bytes = this.#encode({ ...NO_PART, ...part });
    if (bytes.length > MAX_KEPT_PART_BYTES / 8) return 0;
    this.#isFull = this.#bytes + weightOf(bytes) > MAX_KEPT_PART_BYTES;
    if (this.#isFull) return 0;
    this.#bytes += weightOf(bytes);
    this.#request.keep.push(bytes);
    this.#ids.set(key, ++this.#count);
    return this.#count;
  }
}

/** Even an empty part takes memory. */
const weightOf = (part: Uint8Array): number => Math.max(part.length, 64);

const KEPT = new WeakMap<object, number>();
let lastSerial = 0;

/** On a BE: a number of its own for a list of columns or an object that a stream has kept. */
export const serialIfKept = (key: object): number | undefined => KEPT.get(key);

/**
 * On a BE: gives what `work` makes of a plan's nodes, a list of columns or an object, if a stream has kept it, and works
 * that out only once. For any other it gives undefined.
 */
export function onceIfKept<Key extends object, Rest, Result>(
  work: (key: Key, rest: Rest) => Result,
): (key: Key, rest: Rest) => Result | undefined {
  const results = new WeakMap<Key, Result>();
  return (key, rest) => {
    const known = results.get(key);
    if (known !== undefined || !KEPT.has(key)) return known;
    const result = work(key, rest);
    results.set(key, result);
    return result;
  };
}

/** The BE's end. */
export class ReceivedParts {
  readonly #decode: (bytes: Buffer) => Part;
  #parts: Part[] = [];
  #bytes = 0;

  constructor(decode: (bytes: Buffer) => Part) {
    this.#decode = decode;
  }

  /** If this throws, the two ends no longer agree. */
  follow({ forget, keep }: FragmentRequest): void {
    if (forget) [this.#parts, this.#bytes] = [[], 0];
    for (const bytes of keep) {
      this.#bytes += weightOf(bytes);
      if (this.#bytes > MAX_KEPT_PART_BYTES) {
        throw new BulkheadError('LIMIT_EXCEEDED', `A stream keeps at most ${MAX_KEPT_PART_BYTES} bytes of parts`);
      }
      // A copy, or a literal would keep its whole message alive.
      const part = this.#decode(Buffer.from(bytes));
      for (const key of [part.nodes, part.columns, part.object]) if (key) KEPT.set(key, ++lastSerial);
      this.#parts.push(part);
    }
  }

  /** Puts the kept parts back into a fragment that has just been decoded. */
  readonly restore = (fragment: Fragment): Fragment => {
    const { kept } = fragment;
    fragment.kept = undefined;
    fragment.exchanges = mapSenders(fragment.exchanges, this.restore);
    if (!kept) return fragment;
    if (kept.plan) ({ nodes: fragment.nodes, resultTypes: fragment.resultTypes } = this.#part(kept.plan));
    kept.tables.forEach(({ columns, objects }, index) => {
      const table = fragment.tables[index];
      if (!table) throw invalid('The fragment names kept parts of a table that it lacks');
      if (columns) table.columns = this.#part(columns).columns;
      const others = table.objects;
      let taken = 0;
      table.objects = objects.map((id): DataObject => {
        const object = id ? this.#part(id).object : others[taken++];
        if (!object) throw invalid('The fragment names an object that it has not sent');
        return object;
      });
      while (taken < others.length) table.objects.push(others[taken++] as DataObject);
    });
    return fragment;
  };

  #part(id: number): Part {
    const part = this.#parts[id - 1];
    if (!part) throw invalid(`The stream has kept no part ${id}`);
    return part;
  }
}
