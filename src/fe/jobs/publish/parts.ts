/** A table's files are listed in parts, each with its manifests, so that a commit outdates only the parts that it touches. */
import { crc32 } from 'node:zlib';
import { BulkheadError } from '../../../common/errors.ts';
import { isInlineKey } from '../../../common/file-keys.ts';
import {
  type ContentFile,
  encodeEntry,
  type ManifestFile,
  STATUS,
  writeManifest,
} from '../../../common/iceberg/manifests.ts';
import { PositionDeleteWriter } from '../../../common/iceberg/position-deletes.ts';
import { readInlineFile } from '../../catalog/inline-files.ts';
import type { MadeFile } from '../../catalog/published.ts';
import { memoize } from '../../planner/memoize.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { rowCountOf } from '../../write/write-rows.ts';
import { holdsDeletedRows } from '../upkeep/purge-policy.ts';
import { deletedRowsOf, describeData, describeDeletes, schemaOf } from './describe.ts';
import type { FileBatch, Recipe } from './file-batch.ts';

const MEAN_FILES = 128;
const MAX_FILES = 4 * MEAN_FILES;

/** Its keys decide where a part ends, so files that come and go move no other part's edges, and all FEs agree. */
const endsPart = memoize(({ key }: DataFile) => crc32(key) % MEAN_FILES === 0);

export function* inParts(files: readonly DataFile[]): Iterable<DataFile[]> {
  let part: DataFile[] = [];
  for (const file of files) {
    if (file.holdsTombstones || (part.push(file) < MAX_FILES && !endsPart(file))) continue;
    yield part;
    part = [];
  }
  if (part.length > 0) yield part;
}

export interface Manifest {
  file: MadeFile;
  content: 'data' | 'deletes';
  files: number;
  rows: number;
  firstVersion: number;
  lastVersion: number;
}

export interface Part {
  files: readonly DataFile[];
  manifests: Manifest[];
  /** Of its data files. */
  sizeBytes: number;
  untilMs: number;
}

/** Position deletes apply to data of the same sequence number too, so theirs need not change with them. */
const versionOf = (file: DataFile): number => file.addedVersion as number;

function copyRecipe({ context: { catalog } }: FileBatch, { key }: DataFile): Recipe {
  async function make(): Promise<Buffer> {
    const bytes = await catalog.read((tx) => readInlineFile(tx, key));
    if (!bytes) throw new BulkheadError('UNAVAILABLE', `Clean-up has deleted ${key}; try again`);
    return bytes;
  }
  return { suffix: 'parquet', identity: key, make };
}

function deletesRecipe({ context: { pause } }: FileBatch, { rowGroups }: DataFile, dataPath: string): Recipe {
  async function make(): Promise<Buffer> {
    const writer = new PositionDeleteWriter(dataPath);
    let first = 0;
    for (const { rowCount, deleted } of rowGroups) {
      if (deleted) writer.add(first, deleted.positions());
      first += rowCount;
      await pause();
    }
    return writer.finish();
  }
  return { suffix: 'deletes.parquet', identity: `${dataPath} ${rowGroups.map(({ deleted }) => deleted?.id)}`, make };
}

/** `listed` has what the manifest names for each of `files`. */
async function needManifest(
  batch: FileBatch,
  content: Manifest['content'],
  files: readonly DataFile[],
  listed: readonly { key: string }[],
  describe: (file: DataFile, index: number) => ContentFile<number>,
): Promise<Manifest> {
  const { table, pause } = batch.context;
  const schema = schemaOf(table);
  async function make(): Promise<Buffer> {
    const entries: Buffer[] = [];
    for (const [index, file] of files.entries()) {
      const version = versionOf(file);
      const numbers = { snapshot_id: version, sequence_number: version, file_sequence_number: version };
      entries.push(encodeEntry({ status: STATUS.existing, ...numbers, data_file: describe(file, index) }));
      await pause();
    }
    return writeManifest(entries, content, schema);
  }
  const versions = files.map(versionOf);
  const identity = `${JSON.stringify(schema)} ${listed.map(({ key }) => key)} ${versions}`;
  return {
    file: await batch.needOne({ suffix: 'manifest.avro', identity, make }),
    content,
    files: files.length,
    rows: content === 'data' ? rowCountOf(files) : deletedRowsOf(files),
    firstVersion: Math.min(...versions),
    lastVersion: Math.max(...versions),
  };
}

export async function needPart(batch: FileBatch, files: readonly DataFile[]): Promise<Part> {
  const { table, untilMs } = batch.context;
  const inline = files.filter(({ key }) => isInlineKey(key));
  const copies = await batch.need(inline.map((file) => copyRecipe(batch, file)));
  const copyOf = new Map(inline.map((file, index) => [file, copies[index]]));
  const stored = (file: DataFile): { key: string } => copyOf.get(file) ?? file;
  const pathOf = (file: DataFile): string => batch.pathOf(stored(file));
  const manifests = [
    await needManifest(batch, 'data', files, files.map(stored), (file) => describeData(table, file, pathOf(file))),
  ];
  const reduced = files.filter(holdsDeletedRows);
  if (reduced.length > 0) {
    const deletes = await batch.need(reduced.map((file) => deletesRecipe(batch, file, pathOf(file))));
    const describe = (file: DataFile, index: number): ContentFile<number> => {
      const own = deletes[index] as MadeFile;
      return describeDeletes(file, pathOf(file), { path: batch.pathOf(own), sizeBytes: own.sizeBytes });
    };
    manifests.push(await needManifest(batch, 'deletes', reduced, deletes, describe));
  }
  return { files, manifests, sizeBytes: files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0), untilMs };
}

export function listEntry(batch: FileBatch, manifest: Manifest): Required<ManifestFile<number>> {
  return {
    manifest_path: batch.pathOf(manifest.file),
    manifest_length: manifest.file.sizeBytes,
    partition_spec_id: 0,
    content: manifest.content === 'data' ? 0 : 1,
    sequence_number: manifest.lastVersion,
    min_sequence_number: manifest.firstVersion,
    added_snapshot_id: manifest.lastVersion,
    added_files_count: 0,
    existing_files_count: manifest.files,
    deleted_files_count: 0,
    added_rows_count: 0,
    existing_rows_count: manifest.rows,
    deleted_rows_count: 0,
    partitions: [],
  };
}

/** A snapshot's. Each replaces the last, since it may be many commits later. */
export function summaryOf(parts: readonly Part[]): Record<string, string> {
  const manifests = parts.flatMap((part) => part.manifests);
  const total = (content: Manifest['content'], figure: 'files' | 'rows'): string =>
    `${manifests.reduce((sum, manifest) => sum + (manifest.content === content ? manifest[figure] : 0), 0)}`;
  return {
    operation: 'overwrite',
    'total-records': total('data', 'rows'),
    'total-data-files': total('data', 'files'),
    'total-files-size': `${parts.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0)}`,
    'total-delete-files': total('deletes', 'files'),
    'total-position-deletes': total('deletes', 'rows'),
    'total-equality-deletes': '0',
  };
}
