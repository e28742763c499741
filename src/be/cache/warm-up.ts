import type { StoredChunk, WarmUpProgress, WarmUpRequest } from '../../generated/cache.ts';
import { DataObject, TableColumn, TableInput } from '../../generated/table.ts';
import { cacheAddon } from '../engine/cache-addon.ts';
import type { BlockCache } from './block-cache.ts';
import { chunkKey, keySuffix } from './chunk-key.ts';

/** A batch is held in memory until it is on disk, and progress is reported after each. */
const BATCH_BYTES = 64 * 1024 * 1024;
const BATCH_CHUNKS = 256;

interface KeyedChunk extends StoredChunk {
  key: string;
  scope: string;
  column: TableColumn;
}

function* batchesOf(chunks: readonly KeyedChunk[]): Iterable<KeyedChunk[]> {
  let start = 0;
  let bytes = 0;
  for (const [index, chunk] of chunks.entries()) {
    bytes += chunk.bytes;
    if (bytes < BATCH_BYTES && index + 1 - start < BATCH_CHUNKS && index + 1 < chunks.length) continue;
    yield chunks.slice(start, index + 1);
    start = index + 1;
    bytes = 0;
  }
}

/** One table for each store and set of columns, with the splits that want exactly that set. */
function asTables(chunks: readonly KeyedChunk[]): TableInput[] {
  const splits = new Map<string, { chunk: KeyedChunk; columns: TableColumn[] }>();
  for (const chunk of chunks) {
    const id = `${chunk.scope} ${chunk.rowGroup} ${chunk.objectKey}`;
    if (!splits.get(id)?.columns.push(chunk.column)) splits.set(id, { chunk, columns: [chunk.column] });
  }
  const tables = new Map<string, TableInput>();
  for (const { chunk, columns } of splits.values()) {
    const { objectKey: key, objectBytes: sizeBytes, rowGroup, rows, cacheUntilMs, constants, scope, external } = chunk;
    const object = DataObject.create({
      key,
      sizeBytes,
      rowGroups: [rowGroup],
      rowCounts: [rows],
      cacheUntilMs,
      constants,
    });
    const id = scope + columns.map(keySuffix).sort().join();
    if (!tables.get(id)?.objects.push(object))
      tables.set(id, TableInput.create({ columns, objects: [object], external }));
  }
  return [...tables.values()];
}

async function warmBatch(
  cache: BlockCache,
  batch: KeyedChunk[],
  workloadGroup: string,
  signal: AbortSignal,
): Promise<WarmUpProgress> {
  const { disk, scheduler } = cache.environment;
  const progress = { chunks: batch.length, refusedChunks: 0, heldBytes: 0, peerBytes: 0, storeBytes: 0 };
  const uses = new Map(batch.map((chunk) => [chunk.key, chunk.uses]));
  for (const table of asTables(batch.filter(({ key }) => !disk.entry(key)))) {
    signal.throwIfAborted();
    const warmUpUses = (key: string): number => uses.get(key) ?? 1;
    const scans = cache.openScans({ tables: [table], workloadGroup, warmUpUses });
    const stop = (): void => scans.fail(signal.reason);
    signal.addEventListener('abort', stop);
    try {
      await cacheAddon().drainScan(scheduler, workloadGroup, scans.handle, table.columns.length);
    } finally {
      signal.removeEventListener('abort', stop);
      const { peerBytes, storeBytes } = scans.close();
      progress.peerBytes += peerBytes;
      progress.storeBytes += storeBytes;
      await scans.written();
    }
  }
  for (const { key } of batch) {
    const held = disk.entry(key);
    if (held) progress.heldBytes += held.entry.bytes;
    else progress.refusedChunks++;
  }
  return progress;
}

/** Loads chunks in the order given, by the same way as a scan, so each is verified. */
export async function* warmUp(
  cache: BlockCache,
  { chunks, workloadGroup }: WarmUpRequest,
  signal: AbortSignal,
): AsyncIterable<WarmUpProgress> {
  const { stores, disk, peers } = cache.environment;
  const keyed = chunks.map((chunk) => {
    const { objectKey, objectBytes, rowGroup, rows, column = TableColumn.create(), external, constants } = chunk;
    const { scope } = stores.resolveScoped(external);
    const object = { key: objectKey, sizeBytes: objectBytes, version: '', constants };
    return { ...chunk, column, scope, key: chunkKey({ scope, object, rowGroup, rows, column }) };
  });
  await disk.recovered;
  const withdraw = peers.offer(new Map(keyed.map((chunk) => [chunk.key, chunk.peers])));
  try {
    for (const batch of batchesOf(keyed)) yield await warmBatch(cache, batch, workloadGroup, signal);
  } finally {
    withdraw();
  }
}
