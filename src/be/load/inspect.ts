/** Finds external files and their columns, for the FE to plan with. */

import { forEachConcurrently } from '../../common/concurrency.ts';
import { BulkheadError, toBulkheadError } from '../../common/errors.ts';
import { MAX_EXTERNAL_FILES } from '../../common/limits.ts';
import { type InspectReply, InspectReply_Column, type InspectRequest } from '../../generated/load.ts';
import { DataObject, type ExternalStore, type TextFormat } from '../../generated/table.ts';
import type { ObjectInfo, ObjectStore, TransferOptions } from '../../storage/object-store.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import type { Errand } from '../workload/errand.ts';
import type { LoadEnvironment } from './fragment-load.ts';
import { Glob } from './glob.ts';
import { mergeColumns } from './merge-columns.ts';
import { type FileStart, loadFunctions } from './native-load.ts';

const CONCURRENT_FOOTERS = 16;
/** More than the engine samples, and than the largest block of LZ4. */
const SAMPLE_BYTES = 5 * 1024 * 1024;
/** Nearly always holds the one line that CSV needs. */
const HEADER_BYTES = 256 * 1024;
const MAX_SAMPLED_FILES = 16;
/** What a listed file and a column of one take, besides their names, until the reply has been encoded. */
const BYTES_PER_ENTRY = 256;

/** Wildcards pass over what writers leave beside their data: empty files, hidden files and hidden folders. */
async function* matchesOf(
  pattern: string,
  store: ObjectStore,
  options: TransferOptions,
  errand: Errand,
): AsyncGenerator<ObjectInfo> {
  const glob = new Glob(pattern);
  if (glob.isPlain) {
    const object = glob.prefix.endsWith('/') ? undefined : await store.stat(glob.prefix, options);
    if (object) yield object;
    return;
  }
  for await (const object of store.list(glob.prefix, { ...options, enters: (folder) => glob.reaches(folder) })) {
    await errand.giveWay();
    if (object.sizeBytes > 0 && glob.matches(object.key) && !glob.passesOver(object.key)) yield object;
  }
}

async function findObjects(
  patterns: string[],
  store: ObjectStore,
  options: TransferOptions,
  errand: Errand,
): Promise<ObjectInfo[]> {
  const objects = new Map<string, ObjectInfo>();
  for (const pattern of patterns) {
    let found = false;
    for await (const object of matchesOf(pattern, store, options, errand)) {
      errand.reserve(BYTES_PER_ENTRY + 2 * object.key.length);
      found = true;
      if (objects.set(object.key, object).size > MAX_EXTERNAL_FILES) {
        throw new BulkheadError('LIMIT_EXCEEDED', `More than ${MAX_EXTERNAL_FILES} files match; read them in parts`);
      }
    }
    if (found) continue;
    const advice = new Glob(pattern).isPlain ? ". For a folder's files, end the path in /*" : '';
    throw new BulkheadError('INVALID', `No file matches ${store.url.replace(/\/$/, '')}/${pattern}${advice}`);
  }
  return [...objects.values()];
}

/** JSON's keys may differ from file to file, while the first file's header stands for all. */
function readStarts(
  format: TextFormat,
  objects: ObjectInfo[],
  bytes: number,
  store: ObjectStore,
  options: TransferOptions,
): Promise<FileStart[]> {
  let room = bytes;
  const starts = objects.slice(0, format.json ? MAX_SAMPLED_FILES : 1).flatMap(({ key, sizeBytes, version }) => {
    const length = Math.min(sizeBytes, room);
    room -= length;
    if (length === 0) return [];
    const reading = store.read(key, { offset: 0, length }, { ...options, version });
    return reading.then((start) => ({ name: key, bytes: start, whole: length === sizeBytes }));
  });
  return Promise.all(starts);
}

export async function inspectFiles(
  { store: external, patterns, workloadGroup }: InspectRequest,
  { stores, uploads, cache }: LoadEnvironment,
  errand: Errand,
  signal: AbortSignal,
): Promise<InspectReply> {
  if (!external) throw new BulkheadError('INVALID', 'The request names no store');
  const options = stores.transferOptions(workloadGroup, signal);
  const found = external.uploadId
    ? [await uploads.named(external.uploadId).spool(workloadGroup)]
    : await findObjects(patterns, stores.resolve(external), options, errand);
  const objects = found.map((object) => DataObject.create(object));
  if (!external.text) return inspectParquet(external, objects, cache, options, errand);
  const format = external.text;
  if (format.fields.length > 0 && !format.json?.sampledTypes) return { columns: [], objects };
  const unknown = (cause: string): BulkheadError =>
    new BulkheadError('BAD_DATA', `Cannot tell the columns of ${found[0]?.key}: ${cause}`);
  for (const bytes of format.json ? [SAMPLE_BYTES] : [HEADER_BYTES, SAMPLE_BYTES]) {
    errand.reserve(
      Math.min(
        bytes,
        found.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0),
      ),
    );
    const starts = await readStarts(format, found, bytes, stores.resolve(external), options);
    const fields = await loadFunctions()
      .sampleText(cache.environment.scheduler, workloadGroup, format, starts)
      .catch((error: unknown) => {
        const failure = toBulkheadError(error);
        throw failure.code === 'BAD_DATA' ? unknown(failure.message) : failure;
      });
    if (fields.length > 0)
      return { columns: fields.map(({ name, ...type }) => InspectReply_Column.create({ name, type })), objects };
  }
  throw unknown('no row with fields is at its start; name them with csv_schema');
}

async function inspectParquet(
  external: ExternalStore,
  objects: DataObject[],
  cache: BlockCache,
  options: TransferOptions,
  errand: Errand,
): Promise<InspectReply> {
  const layouts: InspectReply['columns'][] = [];
  await forEachConcurrently(objects, CONCURRENT_FOOTERS, async (object, index) => {
    let footerBytes = 0;
    const beforeRead = (bytes: number): void => {
      errand.reserve(bytes);
      footerBytes += bytes;
    };
    const { columns, rowCounts } = await cache.inspect(external, object, options, {
      beforeRead,
      pause: errand.giveWay,
    });
    errand.release(footerBytes);
    errand.reserve(columns.reduce((sum, { name }) => sum + BYTES_PER_ENTRY + name.length, 8 * rowCounts.length));
    object.rowCounts = rowCounts;
    layouts[index] = columns;
  });
  return { columns: mergeColumns(layouts), objects };
}
