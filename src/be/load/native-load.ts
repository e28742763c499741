import { addon, type Handle } from '../../common/addon.ts';
import type { Type } from '../../common/types.ts';
import type { DraftFile, FileSink } from '../../generated/export.ts';
import type { ReserveIdsRequest, TableSink, WriteProgress, WrittenFile } from '../../generated/load.ts';
import type { Literal } from '../../generated/plan.ts';
import type { TableColumn, TextFormat } from '../../generated/table.ts';
import type { FileSource } from '../../storage/object-store.ts';
import type { BlockPool } from '../engine/cache-addon.ts';
import type { Scheduler } from '../engine/scheduler.ts';

export type LoadHandle = Handle<'load'>;

/** The next bytes of a text file. `reader` tells two scans of one file apart. */
export interface ReadRequest {
  reader: number;
  table: number;
  file: number;
}

/** A finished Parquet file: its bytes if it is small, and otherwise its path. */
export interface LocalFile extends Pick<WrittenFile, 'rowGroups' | 'partitionKey' | 'sizeBytes'> {
  id: number;
  source: FileSource;
  footerChecksum: number;
  /** As TableSink.moved_column describes it. */
  rowMap?: Buffer;
}

/** The same for a file of an export. */
export interface ExportedFile extends Pick<DraftFile, 'sizeBytes' | 'rowCount'> {
  source: FileSource;
  folderValues: Literal[];
}

/** The answer is the first id and the end, each as a little-endian int64. */
export type IdsRequest = Pick<ReserveIdsRequest, 'count' | 'above'>;

/** One of the fragment's threads waits until each is answered. */
export type LoadRequest = { request: number } & (
  | ReadRequest
  | LocalFile
  | ExportedFile
  | IdsRequest
  | { counts: Partial<WriteProgress> }
  | { deleted: WriteProgress['deleted'] }
);

/** What native/binding/fragment_load.cc reads. */
export interface LoadSetup {
  tables: {
    index: number;
    format: TextFormat;
    columns: TableColumn[];
    names: string[];
    maxRows: number;
    /** Of each file. Empty if the engine must ask for them. */
    contents: Buffer[];
  }[];
  sink: TableSink | undefined;
  fileSink: FileSink | undefined;
  /** For large files until they are uploaded. The engine makes it if it needs it. */
  folder: string;
  /** With a suffix for each of the sink's columns. Undefined to cache nothing that is written. */
  caching: { pool: BlockPool; group: string; keySuffixes: string[] } | undefined;
  listener(request: LoadRequest): void;
}

export interface FileStart {
  name: string;
  bytes: Buffer;
  whole: boolean;
}

interface LoadFunctions {
  openLoad(setup: LoadSetup): LoadHandle;
  /**
   * No bytes, to a ReadRequest, means the end of the file. The engine reads them in place, so they must be kept until
   * their reader asks again or the fragment ends. `used` are ones that it has finished with, and are freed.
   */
  answerLoad(load: LoadHandle, request: number, bytes: Buffer[], used: Buffer[]): void;
  /** Puts the chunks that were made along with a LocalFile into the block pool. */
  cacheFile(load: LoadHandle, file: number, keyPrefix: string): void;
  /** Gives whether the folder may exist. */
  closeLoad(load: LoadHandle): boolean;
  /** Finds columns, on the group's threads, in as much of these files as makes a sample. */
  sampleText(
    scheduler: Scheduler,
    group: string,
    format: TextFormat,
    files: FileStart[],
  ): Promise<({ name: string } & Type)[]>;
}

export const loadFunctions = (): LoadFunctions => addon();
