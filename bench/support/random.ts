import { hash } from 'node:crypto';

/** Numbers in [0, 1), the same in every run. */
export function seededRandom(seed: number): () => number {
  let drawn = 0;
  return () => hash('sha256', `${seed} ${drawn++}`, 'buffer').readUInt32LE() / 2 ** 32;
}
