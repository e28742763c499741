/** Splits hash to buckets, and buckets go to BEs. Every FE must compute the same answers, so these never change. */

/** Enough to spread evenly over hundreds of BEs, few enough to assign in milliseconds. */
export const BUCKET_COUNT = 8192;

/** Spreads each input bit over the whole word: MurmurHash3's finaliser. */
export function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/** FNV-1a. */
export function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return mix(hash);
}

/** Row groups 2n and 2n + 1 of a file get twin buckets, which differ in the lowest bit. */
export function bucketOf(fileHash: number, rowGroup: number): number {
  return ((mix(fileHash + Math.imul(rowGroup >> 1, 0x9e3779b9)) >>> 0) % BUCKET_COUNT) ^ (rowGroup & 1);
}

/**
 * Rendezvous hashing: a bucket goes to the BE that scores highest for it, so a new BE takes only its own share.
 * A bucket's twin ranks the BEs in reverse. Twins therefore never share a BE, which evens out small groups.
 */
export class BucketOwners {
  readonly #seeds: Int32Array;
  readonly #owners = new Int32Array(BUCKET_COUNT).fill(-1);

  constructor(backendIds: readonly number[]) {
    this.#seeds = Int32Array.from(backendIds, (id) => hashText(`backend ${id}`));
  }

  /** A position in `backendIds`. */
  ownerOf(bucket: number): number {
    const known = this.#owners[bucket] ?? -1;
    if (known >= 0) return known;
    const salt = mix((bucket >> 1) + 1);
    const reversal = -(bucket & 1);
    let owner = 0;
    let best = -Infinity;
    for (let index = 0; index < this.#seeds.length; index++) {
      const score = mix((this.#seeds[index] ?? 0) ^ salt) ^ reversal;
      if (score > best) {
        best = score;
        owner = index;
      }
    }
    this.#owners[bucket] = owner;
    return owner;
  }
}
