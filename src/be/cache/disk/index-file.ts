// What a folder remembers of its entries across a restart: gzipped lines of JSON, a version and then batches.
// It is only a hint. Without it, the files are found again and all start on probation.
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { slices } from '../../../common/lists.ts';
import type { EntryState, Tier } from './eviction-policy.ts';

const VERSION_LINE = '{"bulkheadCacheIndex":1}';
/** A batch takes about a millisecond to write or parse. */
const BATCH_ENTRIES = 500;

type Row = [key: string, bytes: number, group: string, tier: Tier, uses: number, usedAtMs: number, keepUntil: number];

const toRow = (it: EntryState): Row => [it.key, it.bytes, it.group, it.tier, it.uses, it.usedAtMs, it.keepUntilMs];

function fromRow([key, bytes, group, tier, uses, usedAtMs, keepUntilMs]: Row): EntryState {
  return { key, bytes, group, tier, uses, usedAtMs, keepUntilMs };
}

export async function writeIndex(path: string, entries: readonly EntryState[]): Promise<void> {
  function* lines(): Iterable<string> {
    yield `${VERSION_LINE}\n`;
    for (const batch of slices(entries, BATCH_ENTRIES)) yield `${JSON.stringify(batch.map(toRow))}\n`;
  }
  const unfinished = `${path}.tmp`;
  try {
    await pipeline(lines(), createGzip({ level: 1 }), createWriteStream(unfinished, { mode: 0o600 }));
    await rename(unfinished, path);
  } finally {
    await rm(unfinished, { force: true });
  }
}

/** In batches. Nothing at all when the file is missing, of another version, or fails gzip's checksum. */
export async function readIndex(path: string): Promise<EntryState[][]> {
  const batches: EntryState[][] = [];
  const parse = async (input: NodeJS.ReadableStream): Promise<void> => {
    let isFirst = true;
    for await (const line of createInterface({ input })) {
      if (isFirst && line !== VERSION_LINE) throw new Error('another version');
      if (!isFirst) batches.push((JSON.parse(line) as Row[]).map(fromRow));
      isFirst = false;
    }
  };
  const text = createGunzip({ chunkSize: 64 * 1024 });
  try {
    await Promise.all([pipeline(createReadStream(path), text), parse(text)]);
    return batches;
  } catch {
    text.destroy();
    return [];
  }
}
