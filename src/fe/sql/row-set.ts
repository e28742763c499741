import { hash } from 'node:crypto';

const WORD_BYTES = 4;
/** These travel with each fragment, and the rest only when they change. */
const MAX_RECENT = 128;

function bitCount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function setBitsOf(bitmap: Uint32Array, count: number): Uint32Array {
  const positions = new Uint32Array(count);
  for (let index = 0, next = 0; index < bitmap.length; index++) {
    for (let word = bitmap[index] as number; word !== 0; word &= word - 1) {
      positions[next++] = index * 32 + 31 - Math.clz32(word & -word);
    }
  }
  return positions;
}

/** Two sets with no position in common. */
interface Parts {
  base: RowSet;
  recent: RowSet;
}

/**
 * Positions within one row group. Immutable. Its bytes are little-endian 32-bit words: the count, and then either that
 * many positions in order or, if it is shorter, a bitmap. native/column/row_set.h has the same form.
 */
export class RowSet {
  static readonly EMPTY = new RowSet(Uint32Array.of(0));
  readonly count: number;
  #joined: Uint32Array | undefined;
  readonly #parts: Parts | undefined;
  #id: string | undefined;

  private constructor(given: Uint32Array | Parts) {
    if (given instanceof Uint32Array) this.#joined = given;
    else this.#parts = given;
    this.count = given instanceof Uint32Array ? (given[0] as number) : given.base.count + given.recent.count;
  }

  static fromBytes(bytes: Uint8Array): RowSet {
    return new RowSet(new Uint32Array(new Uint8Array(bytes).buffer));
  }

  /** In any order, and perhaps with repeats. */
  static of(positions: Iterable<number>): RowSet {
    const sorted = Uint32Array.from(positions).sort();
    return RowSet.#ofSorted(sorted.filter((position, index) => position !== sorted[index - 1]));
  }

  /** Every row of a group. */
  static all(rows: number): RowSet {
    const bitmap = new Uint32Array(Math.ceil(rows / 32)).fill(0xffffffff);
    if (rows % 32 > 0) bitmap[bitmap.length - 1] = 2 ** (rows % 32) - 1;
    return RowSet.#ofBitmap(bitmap, rows);
  }

  static #with(count: number, body: Uint32Array): RowSet {
    const words = new Uint32Array(1 + body.length);
    words[0] = count;
    words.set(body, 1);
    return new RowSet(words);
  }

  static #ofSorted(positions: Uint32Array): RowSet {
    const list = RowSet.#with(positions.length, positions);
    return list.#span < list.count ? RowSet.#with(list.count, list.#bitmap(list.#span)) : list;
  }

  static #ofBitmap(bitmap: Uint32Array, count: number): RowSet {
    return RowSet.#with(count, bitmap.length < count ? bitmap : setBitsOf(bitmap, count));
  }

  get bytes(): Buffer {
    return Buffer.from(this.#words.buffer, 0, this.#words.length * WORD_BYTES);
  }

  /** It follows from the contents alone, so what a BE keeps under it is never out of date. */
  get id(): string {
    this.#id ??= hash('sha256', this.bytes, 'base64url').slice(0, 16);
    return this.#id;
  }

  /** What it had before its last few positions came, and those. Versions of a set that grows slowly share their base. */
  get parts(): Parts {
    return this.#parts ?? { base: this, recent: RowSet.EMPTY };
  }

  /** As `union`, but a few more positions cost only as much as they are many. */
  grownBy(more: RowSet): RowSet {
    if (more.count > MAX_RECENT) return this.union(more);
    const { base, recent } = this.parts;
    const added = more.minus(this);
    if (added.count === 0) return this;
    const isFull = recent.count + added.count > MAX_RECENT;
    return new RowSet(
      isFull ? { base: new RowSet(this.#words), recent: added } : { base, recent: recent.union(added) },
    );
  }

  has(position: number): boolean {
    if (this.#parts) return this.#parts.recent.has(position) || this.#parts.base.has(position);
    const words = this.#words;
    if (!this.#isList) return (((words[1 + (position >>> 5)] ?? 0) >>> (position & 31)) & 1) === 1;
    // A commit asks this several times for each row, so it does without a callback.
    let low = 1;
    for (let span = this.count; span > 1; span -= span >>> 1) {
      if ((words[low + (span >>> 1)] as number) <= position) low += span >>> 1;
    }
    return words[low] === position;
  }

  /** In order. They must not be changed. */
  positions(): Uint32Array {
    const body = this.#words.subarray(1);
    return this.#isList ? body : setBitsOf(body, this.count);
  }

  overlaps(other: RowSet): boolean {
    if (other.count < this.count) return other.overlaps(this);
    if (this.#isList) return this.positions().some((position) => other.has(position));
    return this.minus(other).count < this.count;
  }

  union(other: RowSet): RowSet {
    if (other.count > this.count) return other.union(this);
    if (other.count === 0) return this;
    if (this.#isList && other.#isList) return RowSet.#ofSorted(merged(this.positions(), other.positions()));
    const bitmap = this.#bitmap(Math.max(this.#span, other.#span));
    let { count } = this;
    other.#forEachWord((index, bits) => {
      count += bitCount(bits & ~(bitmap[index] as number));
      bitmap[index] = (bitmap[index] as number) | bits;
    });
    return RowSet.#ofBitmap(bitmap, count);
  }

  minus(other: RowSet): RowSet {
    if (this.#isList) {
      const isKept = (position: number): boolean => !other.has(position);
      return this.positions().every(isKept) ? this : RowSet.#ofSorted(this.positions().filter(isKept));
    }
    const bitmap = this.#bitmap(this.#span);
    let { count } = this;
    other.#forEachWord((index, bits) => {
      if (index >= bitmap.length) return;
      count -= bitCount(bits & (bitmap[index] as number));
      bitmap[index] = (bitmap[index] as number) & ~bits;
    });
    return RowSet.#ofBitmap(bitmap, count);
  }

  get #words(): Uint32Array {
    this.#joined ??= this.parts.base.union(this.parts.recent).#words;
    return this.#joined;
  }

  get #isList(): boolean {
    return this.#words.length === 1 + this.count;
  }

  /** The words that a bitmap of it takes. */
  get #span(): number {
    return this.#isList && this.count > 0 ? ((this.#words.at(-1) as number) >>> 5) + 1 : this.#words.length - 1;
  }

  /** A word of a list comes once for each of its bits. */
  #forEachWord(visit: (index: number, bits: number) => void): void {
    const [words, isList] = [this.#words, this.#isList];
    for (let at = 1; at < words.length; at++) {
      const word = words[at] as number;
      if (isList) visit(word >>> 5, 1 << (word & 31));
      else visit(at - 1, word);
    }
  }

  #bitmap(length: number): Uint32Array {
    const bitmap = new Uint32Array(length);
    if (!this.#isList) bitmap.set(this.#words.subarray(1));
    else this.#forEachWord((index, bits) => (bitmap[index] = (bitmap[index] as number) | bits));
    return bitmap;
  }
}

function merged(left: Uint32Array, right: Uint32Array): Uint32Array {
  const all = new Uint32Array(left.length + right.length);
  let [at, count] = [0, 0];
  for (const position of right) {
    while (at < left.length && (left[at] as number) < position) all[count++] = left[at++] as number;
    if (left[at] !== position) all[count++] = position;
  }
  all.set(left.subarray(at), count);
  return all.subarray(0, count + left.length - at);
}
