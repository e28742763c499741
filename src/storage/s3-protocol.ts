import type { S3Bucket } from '../generated/table.ts';
import type { ByteRange, FileSource, ObjectInfo } from './object-store.ts';

/** Whose endpoint and keys a request uses. */
export type S3Access = 'cluster' | S3Bucket;

/** The single HTTP requests that a transfer thread makes, with their arguments and results. */
export interface S3Operations {
  get: (args: { range: ByteRange; version: string }) => Uint8Array;
  head: (args: object) => Omit<ObjectInfo, 'key'>;
  put: (args: { source: FileSource; range: ByteRange }) => undefined;
  startUpload: (args: object) => string;
  putPart: (args: { uploadId: string; partNumber: number; source: FileSource; range: ByteRange }) => string;
  finishUpload: (args: { uploadId: string; partTags: string[] }) => undefined;
  abortUpload: (args: { uploadId: string }) => undefined;
  listUploads: (args: object) => string[];
  list: (args: { pageToken: string | undefined }) => { objects: ObjectInfo[]; nextPageToken: string | undefined };
  delete: (args: object) => undefined;
}

export type Operation = keyof S3Operations;
export type ArgsOf<Op extends Operation> = Parameters<S3Operations[Op]>[0];
export type ResultOf<Op extends Operation> = ReturnType<S3Operations[Op]>;

export interface S3Request<Op extends Operation = Operation> {
  access: S3Access;
  bucket: string;
  /** For a listing, the prefix. */
  key: string;
  operation: Op;
  args: ArgsOf<Op>;
  /** The request fails when the store has sent or taken nothing for this long. */
  silenceMs: number;
}

export interface S3Failure {
  cause: string;
  /** Whether trying again may succeed. */
  transient: boolean;
  httpStatus?: number;
  /** The store's name for it, such as NoSuchKey. */
  name?: string;
}

export interface S3Reply<Op extends Operation = Operation> {
  outcome: { result: ResultOf<Op> } | { failure: S3Failure };
  receivedBytes: number;
  cpuMicros: number;
}

export type ToWorker = { id: number; request: S3Request } | { id: number; abort: true };
export type FromWorker = { id: number; reply: S3Reply };
