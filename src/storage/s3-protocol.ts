import type { S3Bucket } from '../generated/table.ts';
import type { ByteRange, FileSource, ObjectInfo } from './object-store.ts';
import type { TransferRequest } from './transfer-protocol.ts';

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
  listUploads: (args: object) => { key: string; uploadId: string }[];
  list: (args: { pageToken: string | undefined }) => { objects: ObjectInfo[]; nextPageToken: string | undefined };
  delete: (args: object) => undefined;
}

export type Operation = keyof S3Operations;
export type ArgsOf<Op extends Operation> = Parameters<S3Operations[Op]>[0];
export type ResultOf<Op extends Operation> = ReturnType<S3Operations[Op]>;

export interface S3Request<Op extends Operation = Operation> extends TransferRequest {
  access: S3Access;
  bucket: string;
  /** For a listing, the prefix. */
  key: string;
  operation: Op;
  args: ArgsOf<Op>;
}
