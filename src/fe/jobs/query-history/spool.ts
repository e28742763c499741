/** The records that an FE could not write before it stopped, which it keeps for its next start. */
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Chunk } from '../../state/audit/held-records.ts';

const CHUNK_BYTES = 128 * 1024;
const NEWLINE = 10;

const pathIn = (folder: string): string => join(folder, 'unwritten.log');

export async function spool(folder: string, chunks: readonly Chunk[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  const parts = chunks.map(({ bytes }) => bytes);
  await writeFile(pathIn(folder), parts, { mode: 0o600, flush: true });
}

/** It removes the file, so that no crash can have them written twice. The lines may be damaged, so none is listed. */
export async function unspool(folder: string): Promise<Chunk[]> {
  const saved = await readFile(pathIn(folder)).catch((error: NodeJS.ErrnoException) =>
    error.code === 'ENOENT' ? undefined : Promise.reject(error),
  );
  if (!saved) return [];
  await rm(pathIn(folder));
  const all = saved.length === 0 || saved.at(-1) === NEWLINE ? saved : Buffer.concat([saved, Buffer.of(NEWLINE)]);
  const chunks: Chunk[] = [];
  for (let start = 0, end = 0; start < all.length; start = end) {
    end = all.indexOf(NEWLINE, Math.min(start + CHUNK_BYTES, all.length - 1)) + 1;
    chunks.push({ serial: 0, bytes: all.subarray(start, end), owners: [], hasProfile: false, sealedAtMs: 0 });
  }
  return chunks;
}
