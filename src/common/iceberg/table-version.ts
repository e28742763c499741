import type { Field, PartitionSpec } from './metadata.ts';

/** What it takes to read one snapshot of an outside table. */
export interface TableVersion {
  uuid: string;
  /** Absent if the table has never had rows. */
  manifestList?: string;
  fields: Field[];
  /** Columns of other schemas, which equality deletes and partitions may still name. */
  formerFields: Field[];
  specs: PartitionSpec[];
  /** The names that a field has in files without field ids. Absent if the table has no name mapping. */
  mappedNames?: Record<number, string[]>;
}

/** A file's partition values, by `p` and the id of the spec's field. Numbers and booleans are given as text. */
export type WrittenPartition = Record<string, string | { hex: string } | null>;

/** Iceberg's metadata columns, which no file stores: a row's file, here as its key in the store, and its place in that. */
export const FILE_FIELD_ID = 2147483646;
export const POSITION_FIELD_ID = 2147483645;
