import { addon, type Handle } from '../../common/addon.ts';
import type { Type } from '../../common/types.ts';
import type { TableSink, WriteProgress, WrittenFile } from '../../generated/load.ts';
import type { TableColumn, TextFormat } from '../../generated/table.ts';
import type { DuckdbPool } from '../engine/duckdb-pool.ts';
import type { Scheduler } from '../engine/scheduler.ts';

export type LoadHandle = Handle<'load'>;

/** The next bytes of a text file. `reader` tells two scans of one file apart. */
export interface ReadRequest {
  reader: number;
  table: number;
  file: number;
}

/** A Parquet file that is complete on the local disk. */
export interface LocalFile extends Pick<WrittenFile, 'rowGroups' | 'partitionKey'> {
  path: string;
}

/** One of the fragment's threads waits until each is answered. */
export type LoadRequest = { request: number } & (ReadRequest | LocalFile | { counts: Partial<WriteProgress> });

/** What native/binding/fragment_load.cc reads. */
export interface LoadSetup {
  tables: { index: number; format: TextFormat; columns: TableColumn[]; names: string[]; maxRows: number }[];
  sink: TableSink | undefined;
  writers: DuckdbPool;
  pathPrefix: string;
  listener(request: LoadRequest): void;
}

export interface FileStart {
  name: string;
  bytes: Buffer;
  whole: boolean;
}

interface LoadFunctions {
  openLoad(setup: LoadSetup): LoadHandle;
  /** No bytes, to a ReadRequest, means the end of the file. The buffers are used up. */
  answerLoad(load: LoadHandle, request: number, bytes: Buffer[]): void;
  closeLoad(load: LoadHandle): void;
  /** Finds columns, on the group's threads, in as much of these files as makes a sample. */
  sampleText(
    scheduler: Scheduler,
    group: string,
    format: TextFormat,
    files: FileStart[],
  ): Promise<({ name: string } & Type)[]>;
}

export const loadFunctions = (): LoadFunctions => addon();
