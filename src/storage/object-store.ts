export interface ObjectInfo {
  /** Relative to the store's root, with `/` between its parts. */
  key: string;
  sizeBytes: number;
  /** Changes whenever the object is overwritten. */
  version: string;
}

export interface ByteRange {
  offset: number;
  length: number;
}

/** What one request cost, whether or not it succeeded. */
export interface RequestUsage {
  kind: 'first' | 'retry' | 'hedge';
  readBytes: number;
  writtenBytes: number;
  cpuMicros: number;
}

export interface TransferOptions {
  signal?: AbortSignal;
  /** Awaited before each piece of data moves. It calls `move` when the caller's limits allow. */
  pace?: <T>(direction: 'read' | 'write', bytes: number, move: () => Promise<T>) => Promise<T>;
  meter?: (usage: RequestUsage) => void;
}

export interface ReadOptions extends TransferOptions {
  /** When not empty, the read fails unless the object still has this version. */
  version?: string;
}

export interface DeleteOptions extends TransferOptions {
  /** Its writer may have died, so look for what that left too. */
  unfinished?: boolean;
}

export interface ListOptions extends TransferOptions {
  /** Where each folder costs a request, those for which this is false are left out. It is given keys such as `a/b/`. */
  enters?: (folder: string) => boolean;
}

/** The path of a local file, or its bytes. */
export type FileSource = string | Uint8Array;

/** Every failure is a BulkheadError that names the object and the cause, or else the reason of the signal. */
export interface ObjectStore {
  /** Such as s3://bucket/prefix or file:///dir. It holds no secret. */
  readonly url: string;
  /** Gives exactly the range, in memory that is the caller's alone, or fails. */
  read(key: string, range: ByteRange, options?: ReadOptions): Promise<Buffer>;
  /** Undefined when there is no such object. */
  stat(key: string, options?: TransferOptions): Promise<ObjectInfo | undefined>;
  /** The object appears whole or not at all, and is durable once this resolves. */
  putFile(key: string, source: FileSource, options?: TransferOptions): Promise<void>;
  /** The objects whose keys start with `prefix`, in order of key. */
  list(prefix: string, options?: ListOptions): AsyncIterable<ObjectInfo>;
  /** Succeeds when there is no such object. */
  delete(key: string, options?: DeleteOptions): Promise<void>;
}

/** Data moves in pieces of at most this size: large enough to keep CPU per byte low, small enough to retry and pace. */
export const PIECE_BYTES = 8 * 1024 * 1024;

export function splitRange({ offset, length }: ByteRange, pieceBytes: number = PIECE_BYTES): ByteRange[] {
  return Array.from({ length: Math.ceil(length / pieceBytes) }, (_, index) => ({
    offset: offset + index * pieceBytes,
    length: Math.min(pieceBytes, length - index * pieceBytes),
  }));
}

export function paced<T>(
  options: TransferOptions,
  direction: 'read' | 'write',
  bytes: number,
  move: () => Promise<T>,
): Promise<T> {
  return options.pace ? options.pace(direction, bytes, move) : move();
}
