/** Finds external files and their columns, for the FE to plan with. */
import { promisify } from 'node:util';
import { constants, gunzip } from 'node:zlib';
import { forEachConcurrently } from '../../common/concurrency.ts';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { MAX_EXTERNAL_FILES } from '../../common/limits.ts';
import type { InspectReply, InspectRequest } from '../../generated/load.ts';
import { DataObject, type ExternalStore, type TextFormat } from '../../generated/table.ts';
import type { ObjectInfo, ObjectStore, TransferOptions } from '../../storage/object-store.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import type { LoadEnvironment } from './fragment-load.ts';
import { Glob } from './glob.ts';
import { mergeColumns } from './merge-columns.ts';
import { loadFunctions } from './native-load.ts';

const CONCURRENT_FOOTERS = 16;
const SAMPLE_BYTES = 1024 * 1024;
/** Inflates to at most 64 MB, and holds any real first row. */
const GZIP_SAMPLE_BYTES = 64 * 1024;

/** Wildcards pass over what writers leave beside their data: empty files, hidden files and hidden folders. */
async function* matchesOf(pattern: string, store: ObjectStore, options: TransferOptions): AsyncGenerator<ObjectInfo> {
  const glob = new Glob(pattern);
  if (glob.isPlain) {
    const object = await store.stat(glob.prefix, options);
    if (object) yield object;
    return;
  }
  for await (const object of store.list(glob.prefix, options)) {
    if (object.sizeBytes > 0 && glob.matches(object.key) && !glob.passesOver(object.key)) yield object;
  }
}

async function findObjects(patterns: string[], store: ObjectStore, options: TransferOptions): Promise<ObjectInfo[]> {
  const objects = new Map<string, ObjectInfo>();
  for (const pattern of patterns) {
    let found = false;
    for await (const object of matchesOf(pattern, store, options)) {
      found = true;
      if (objects.set(object.key, object).size > MAX_EXTERNAL_FILES) {
        throw new BulkheadError('LIMIT_EXCEEDED', `More than ${MAX_EXTERNAL_FILES} files match; read them in parts`);
      }
    }
    if (!found) throw new BulkheadError('INVALID', `No file matches ${store.url.replace(/\/$/, '')}/${pattern}`);
  }
  return [...objects.values()];
}

async function sampleFields(
  format: TextFormat,
  object: ObjectInfo,
  store: ObjectStore,
  options: TransferOptions,
): Promise<string[]> {
  const { key, sizeBytes, version } = object;
  let start = await store.read(key, { offset: 0, length: Math.min(sizeBytes, SAMPLE_BYTES) }, { ...options, version });
  let whole = start.length === sizeBytes;
  try {
    if (start[0] === 0x1f && start[1] === 0x8b) {
      const text = await promisify(gunzip)(start.subarray(0, GZIP_SAMPLE_BYTES), {
        finishFlush: constants.Z_SYNC_FLUSH,
      });
      start = text.subarray(0, SAMPLE_BYTES);
      whole = sizeBytes <= GZIP_SAMPLE_BYTES && start.length === text.length;
    }
    const names = loadFunctions().sampleFieldNames(format, start, whole);
    if (names.length > 0) return names;
    throw new Error('no row with fields is in its first megabyte; name them with csv_schema');
  } catch (error) {
    throw new BulkheadError('BAD_DATA', `Cannot tell the columns of ${key}: ${messageOf(error)}`);
  }
}

export async function inspectFiles(
  { store: external, patterns, workloadGroup }: InspectRequest,
  { stores, uploads, cache, giveWay }: LoadEnvironment,
  signal: AbortSignal,
): Promise<InspectReply> {
  if (!external) throw new BulkheadError('INVALID', 'The request names no store');
  const options = stores.transferOptions(workloadGroup, signal);
  const found = external.uploadId
    ? [await uploads.named(external.uploadId).spool(() => giveWay(workloadGroup))]
    : await findObjects(patterns, stores.resolve(external), options);
  const objects = found.map((object) => DataObject.create(object));
  if (!external.text) return inspectParquet(external, objects, cache, options);
  if (external.text.fields.length > 0) return { columns: [], objects };
  const names = await sampleFields(external.text, found[0] as ObjectInfo, stores.resolve(external), options);
  return { columns: names.map((name) => ({ name, type: undefined, unreadable: '' })), objects };
}

async function inspectParquet(
  external: ExternalStore,
  objects: DataObject[],
  cache: BlockCache,
  options: TransferOptions,
): Promise<InspectReply> {
  const layouts: InspectReply['columns'][] = [];
  await forEachConcurrently(objects, CONCURRENT_FOOTERS, async (object, index) => {
    const { columns, rowCounts } = await cache.inspect(external, object, options);
    object.rowCounts = rowCounts;
    layouts[index] = columns;
  });
  return { columns: mergeColumns(layouts), objects };
}
