import type { Random } from '../query/differential/random.ts';

// Lengths, markers and signs sit at these edges.
const EDGE_BYTES = [0, 1, 0x7f, 0x80, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe, 0xff];

/** A few small changes, so that a parser gets well into the bytes before it meets one. */
export function mutateBytes(random: Random, original: Uint8Array): Buffer {
  let bytes = Buffer.from(original);
  for (let count = random.between(1, 3); count > 0; count--) {
    const at = random.below(bytes.length + 1);
    const end = at + random.between(1, 8);
    const replace = (upTo: number, middle: ArrayLike<number>) =>
      Buffer.concat([bytes.subarray(0, at), Buffer.from(middle as number[]), bytes.subarray(upTo)]);
    bytes = random.oneOf(
      () => replace(at + 1, [random.below(256)]),
      () => replace(at + 1, [random.pick(EDGE_BYTES)]),
      () => replace(at + 1, [bytes[at] ^ (1 << random.below(8))]),
      () => replace(end, Buffer.alloc(end - at, random.pick(EDGE_BYTES))),
      () => replace(at, bytes.subarray(random.below(bytes.length)).subarray(0, end - at)),
      () => replace(end, []),
      () => (random.chance(0.3) ? bytes.subarray(0, at) : bytes),
    );
  }
  return bytes;
}
