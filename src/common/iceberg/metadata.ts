/** An Iceberg table's metadata, as its JSON has it. */

export type IcebergType =
  | string
  | { type: 'struct'; fields: Field[] }
  | { type: 'list'; 'element-id': number; element: IcebergType; 'element-required': boolean }
  | {
      type: 'map';
      'key-id': number;
      key: IcebergType;
      'value-id': number;
      value: IcebergType;
      'value-required': boolean;
    };

export interface Field {
  id: number;
  name: string;
  required: boolean;
  type: IcebergType;
  doc?: string;
  /** From format 3. */
  'initial-default'?: unknown;
}

export interface Schema {
  type: 'struct';
  'schema-id': number;
  fields: Field[];
}

export interface PartitionSpec {
  'spec-id': number;
  fields: { 'source-id': number; 'field-id': number; name: string; transform: string }[];
}

/** Its digits, if a number could not hold it. Compare two as strings. */
export type SnapshotId = number | string;

export interface IcebergSnapshot {
  'snapshot-id': SnapshotId;
  'parent-snapshot-id'?: SnapshotId;
  /** Absent in format 1. */
  'sequence-number'?: number;
  'timestamp-ms': number;
  'manifest-list': string;
  summary?: Record<string, string>;
  'schema-id'?: number;
}

export interface TableMetadata {
  'format-version': number;
  'table-uuid': string;
  location: string;
  'last-sequence-number'?: number;
  'last-updated-ms': number;
  'last-column-id': number;
  schemas: Schema[];
  'current-schema-id': number;
  'partition-specs': PartitionSpec[];
  'default-spec-id': number;
  'last-partition-id': number;
  'sort-orders': { 'order-id': number; fields: unknown[] }[];
  'default-sort-order-id': number;
  properties?: Record<string, string>;
  /** Absent, null or -1 if the table has never had rows. */
  'current-snapshot-id'?: SnapshotId | null;
  snapshots?: IcebergSnapshot[];
  'snapshot-log'?: { 'snapshot-id': SnapshotId; 'timestamp-ms': number }[];
  refs?: Record<string, { 'snapshot-id': SnapshotId; type: 'branch' | 'tag' }>;
}

/** The columns of a file of position deletes. */
export const DELETED_PATH_ID = 2147483546;
export const DELETED_POSITION_ID = 2147483545;

/** As JSON.parse, but an integer that a number would round becomes a string. */
export function parseIcebergJson(text: string): unknown {
  const exact = (token: string): string =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  // A string that never ends matches too, or the search would start again at each quote within it.
  return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d[\d.eE+-]*/gs, exact));
}
