/** Reads the Bloom filters that native/load/key_filter.cc makes. */
import { crc32 } from 'node:zlib';
import type { Probe } from '../sql/table-source.ts';
import { mix } from './placement/hashing.ts';
import type { PresentValue } from './values.ts';

const GOLDEN = 0x9e3779b9;

function hashOf(value: bigint | string | Buffer): number {
  if (typeof value !== 'bigint') return crc32(value);
  return Number(BigInt.asIntN(32, value)) ^ Math.imul(Number(BigInt.asIntN(32, value >> 32n)), GOLDEN);
}

export const nearestOf = (value: unknown): number => (typeof value === 'bigint' ? Number(value) : Number.NaN);

export function probeOf(value: PresentValue): Probe {
  if (typeof value === 'number') return { value, near: Number.NaN, hash: 0, bits: 0 };
  const hash = mix(hashOf(value));
  const picks = mix((hash + GOLDEN) | 0);
  const bits = (1 << picks) | (1 << (picks >>> 5)) | (1 << (picks >>> 10)) | (1 << (picks >>> 15));
  return { value, near: nearestOf(value), hash: hash >>> 1, bits };
}

export function isInFilter(words: Int32Array, { hash, bits }: Probe): boolean {
  return ((words[hash % words.length] as number) & bits) === bits;
}
