/** Manifest lists and manifests. Formats 1 to 3 are read, and format 2 is written, for tables with no partitions. */
import { AvroWriter, type HoldBlock, readAvro } from './avro.ts';
import type { Schema } from './metadata.ts';

export const CONTENT = { data: 0, positionDeletes: 1, equalityDeletes: 2 } as const;
export const STATUS = { existing: 0, added: 1, deleted: 2 } as const;

/** By field id. */
export type ByColumn<T> = { key: number; value: T }[];

/** Longs are bigints when read, and numbers when written. What may be absent is so in format 1. */
export interface ManifestFile<Long = bigint> {
  manifest_path: string;
  manifest_length: Long;
  partition_spec_id: number;
  /** 0 for data, and 1 for deletes. */
  content?: number;
  sequence_number?: Long;
  min_sequence_number?: Long;
  added_snapshot_id: Long | null;
  added_files_count: number | null;
  existing_files_count: number | null;
  deleted_files_count: number | null;
  added_rows_count?: Long | null;
  existing_rows_count?: Long | null;
  deleted_rows_count?: Long | null;
  partitions?:
    | {
        contains_null: boolean;
        contains_nan?: boolean | null;
        lower_bound: Buffer | null;
        upper_bound: Buffer | null;
      }[]
    | null;
}

export interface ContentFile<Long = bigint> {
  content?: number;
  file_path: string;
  file_format: string;
  /** As Avro has them, in the order of the spec's fields. One with the id 1000 is named `p1000`. */
  partition: Record<string, unknown>;
  record_count: Long;
  file_size_in_bytes: Long;
  value_counts?: ByColumn<Long> | null;
  null_value_counts?: ByColumn<Long> | null;
  nan_value_counts?: ByColumn<Long> | null;
  lower_bounds?: ByColumn<Buffer> | null;
  upper_bounds?: ByColumn<Buffer> | null;
  split_offsets?: Long[] | null;
  equality_ids?: (number | Long)[] | null;
  referenced_data_file?: string | null;
  /** Of a deletion vector. */
  content_offset?: Long | null;
  content_size_in_bytes?: Long | null;
}

/** A null number is its manifest's. */
export interface ManifestEntry<Long = bigint> {
  status: number;
  snapshot_id: Long | null;
  sequence_number?: Long | null;
  file_sequence_number?: Long | null;
  data_file: ContentFile<Long>;
}

/** Writers differ in the names of fields, and agree on their ids. */
const NAMES = new Map<number, string>();

function required(id: number, name: string, type: unknown): object {
  NAMES.set(id, name);
  return { name, type, 'field-id': id };
}

const optional = (id: number, name: string, type: unknown): object => ({
  ...required(id, name, ['null', type]),
  default: null,
});
const record = (name: string, fields: object[]): object => ({ type: 'record', name, fields });
const list = (id: number, items: unknown): object => ({ type: 'array', items, 'element-id': id });
const byColumn = (id: number, type: string): object => ({
  type: 'array',
  logicalType: 'map',
  items: record(`k${id}_v${id + 1}`, [required(id, 'key', 'int'), required(id + 1, 'value', type)]),
});

const SUMMARY = record('r508', [
  required(509, 'contains_null', 'boolean'),
  optional(518, 'contains_nan', 'boolean'),
  optional(510, 'lower_bound', 'bytes'),
  optional(511, 'upper_bound', 'bytes'),
]);

const LISTS = new AvroWriter(
  record('manifest_file', [
    required(500, 'manifest_path', 'string'),
    required(501, 'manifest_length', 'long'),
    required(502, 'partition_spec_id', 'int'),
    required(517, 'content', 'int'),
    required(515, 'sequence_number', 'long'),
    required(516, 'min_sequence_number', 'long'),
    required(503, 'added_snapshot_id', 'long'),
    required(504, 'added_files_count', 'int'),
    required(505, 'existing_files_count', 'int'),
    required(506, 'deleted_files_count', 'int'),
    required(512, 'added_rows_count', 'long'),
    required(513, 'existing_rows_count', 'long'),
    required(514, 'deleted_rows_count', 'long'),
    optional(507, 'partitions', list(508, SUMMARY)),
  ]),
);

const CONTENT_FILE = record('r2', [
  required(134, 'content', 'int'),
  required(100, 'file_path', 'string'),
  required(101, 'file_format', 'string'),
  required(102, 'partition', record('r102', [])),
  required(103, 'record_count', 'long'),
  required(104, 'file_size_in_bytes', 'long'),
  optional(109, 'value_counts', byColumn(119, 'long')),
  optional(110, 'null_value_counts', byColumn(121, 'long')),
  optional(137, 'nan_value_counts', byColumn(138, 'long')),
  optional(125, 'lower_bounds', byColumn(126, 'bytes')),
  optional(128, 'upper_bounds', byColumn(129, 'bytes')),
  optional(132, 'split_offsets', list(133, 'long')),
  optional(135, 'equality_ids', list(136, 'int')),
  optional(143, 'referenced_data_file', 'string'),
]);

const ENTRIES = new AvroWriter(
  record('manifest_entry', [
    required(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    required(2, 'data_file', CONTENT_FILE),
  ]),
);

const FIRST_PARTITION_FIELD_ID = 1000;

function withOwnNames(schema: unknown): unknown {
  return JSON.parse(JSON.stringify(schema), (_key, part) => {
    // With a logical type, avsc would read it as a number, which cannot hold every timestamp.
    if (part?.type === 'long' && part.logicalType) return 'long';
    const id = part?.['field-id'];
    if (!Number.isInteger(id)) return part;
    return { ...part, name: id >= FIRST_PARTITION_FIELD_ID ? `p${id}` : (NAMES.get(id) ?? part.name) };
  });
}

/** A few at a time. `name` is for messages. */
export function readManifestList(bytes: Buffer, name: string, hold?: HoldBlock): AsyncIterable<ManifestFile[]> {
  return readAvro(bytes, name, withOwnNames, hold).blocks as AsyncIterable<ManifestFile[]>;
}

/** Likewise. Entries whose status is `deleted` are among them. */
export function readManifest(bytes: Buffer, name: string, hold?: HoldBlock): AsyncIterable<ManifestEntry[]> {
  return readAvro(bytes, name, withOwnNames, hold).blocks as AsyncIterable<ManifestEntry[]>;
}

export const encodeEntry = (entry: ManifestEntry<number>): Buffer => ENTRIES.encode(entry);

/** `entries` are from `encodeEntry`. */
export function writeManifest(
  entries: readonly Buffer[],
  content: 'data' | 'deletes',
  schema: Schema,
): Promise<Buffer> {
  return ENTRIES.file(entries, {
    schema: JSON.stringify(schema),
    'schema-id': `${schema['schema-id']}`,
    'partition-spec': '[]',
    'partition-spec-id': '0',
    'format-version': '2',
    content,
  });
}

export function writeManifestList(
  manifests: readonly Required<ManifestFile<number>>[],
  snapshotId: number,
  sequenceNumber: number,
): Promise<Buffer> {
  return LISTS.file(
    manifests.map((manifest) => LISTS.encode(manifest)),
    { 'snapshot-id': `${snapshotId}`, 'sequence-number': `${sequenceNumber}`, 'format-version': '2' },
  );
}
