import type { Scalar } from './relation.ts';
import { argsOf, sameScalars } from './tree.ts';

/** A packed list may have megabytes. */
const HASHED_BYTES = 1024;
const FNV_PRIME = 0x0100_0193;

const mix = (hash: number, word: number): number => Math.imul(hash ^ word ^ (hash >>> 15), FNV_PRIME);

function hashText(text: string): number {
  let hash = text.length;
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return hash;
}

function hashHead(scalar: Scalar): number {
  if (scalar.kind === 'column') return scalar.id;
  if (scalar.kind === 'literal')
    return hashText(
      Buffer.isBuffer(scalar.value) ? scalar.value.toString('latin1', 0, HASHED_BYTES) : String(scalar.value),
    );
  if (scalar.kind === 'operator') return hashText(scalar.op);
  return scalar.kind === 'function' ? hashText(scalar.name) : 0;
}

/** A map from lists of expressions, compared as `sameScalars` does. A lookup does not slow down as the map grows. */
export class ScalarMap<Value> {
  readonly #buckets = new Map<number, [key: Scalar[], value: Value][]>();
  // A rewrite looks up every part of an expression.
  readonly #hashes = new Map<Scalar, number>();

  /** From each item's expression to the first item that has it. */
  static of<Item>(items: readonly Item[], scalarOf: (item: Item) => Scalar): ScalarMap<Item> {
    const map = new ScalarMap<Item>();
    for (const item of items) map.obtain([scalarOf(item)], () => item);
    return map;
  }

  get(key: Scalar[]): Value | undefined {
    if (this.#buckets.size === 0) return undefined;
    return this.#buckets.get(this.#hashAll(0, key))?.find(([known]) => sameScalars(known, key))?.[1];
  }

  /** The key's value, which `make` gives if it has none yet. */
  obtain(key: Scalar[], make: () => Value): Value {
    const known = this.get(key);
    if (known !== undefined) return known;
    const [hash, value] = [this.#hashAll(0, key), make()];
    if (!this.#buckets.get(hash)?.push([key, value])) this.#buckets.set(hash, [[key, value]]);
    return value;
  }

  #hashAll(start: number, scalars: Scalar[]): number {
    return scalars.reduce((hash, scalar) => mix(hash, this.#hash(scalar)), start);
  }

  #hash(scalar: Scalar): number {
    const hash = this.#hashes.get(scalar) ?? this.#hashAll(hashHead(scalar), argsOf(scalar));
    this.#hashes.set(scalar, hash);
    return hash;
  }
}
