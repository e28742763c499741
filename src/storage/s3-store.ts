import { forEachConcurrently } from '../common/concurrency.ts';
import type { Draft, DraftStore } from './drafts.ts';
import { Hedger } from './hedging.ts';
import { sizeOf } from './local-file.ts';
import {
  type ByteRange,
  type DeleteOptions,
  type FileSource,
  type ObjectInfo,
  type ObjectStore,
  PIECE_BYTES,
  paced,
  type ReadOptions,
  type RequestUsage,
  splitRange,
  type TransferOptions,
} from './object-store.ts';
import { DEFAULT_RETRIES, failureOf, type RetryPolicy, retrying, settle } from './retries.ts';
import type { ArgsOf, Operation, ResultOf, S3Access, S3Request } from './s3-protocol.ts';
import type { TransferPool } from './transfer-pool.ts';

export interface S3Location {
  access: S3Access;
  bucket: string;
  /** With no slash at either end. May be empty. */
  prefix: string;
}

/** S3's own limit. */
const MAX_PARTS = 10_000;
/** Each part under way is held in memory. */
const CONCURRENT_PARTS = 4;

const VERBS: Partial<Record<Operation, string>> = {
  get: 'read',
  head: 'read',
  list: 'list',
  listUploads: 'delete',
  delete: 'delete',
};

/** Turns failures with these statuses into undefined. A missing bucket is never taken for a missing object. */
function unlessStatus<T>(statuses: readonly number[], request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    const { httpStatus = 0, name } = failureOf(error) ?? {};
    if (statuses.includes(httpStatus) && name !== 'NoSuchBucket') return undefined;
    throw error;
  });
}

/** A multipart upload that has all its parts. As JSON, it is a draft's ticket. */
type Upload = ArgsOf<'finishUpload'>;

/** Where the keys or the store do not allow clearing up uploads, that is left to the bucket's lifecycle rules. */
const REFUSALS = [403, 404, 405, 501];

export class S3Store implements ObjectStore, DraftStore {
  readonly url: string;
  readonly #transfers: TransferPool;
  readonly #location: S3Location;
  readonly #keyPrefix: string;
  readonly #retries: RetryPolicy;
  readonly #hedger = new Hedger();

  constructor(transfers: TransferPool, location: S3Location, retries: RetryPolicy = DEFAULT_RETRIES) {
    this.#transfers = transfers;
    this.#location = location;
    this.#retries = retries;
    this.#keyPrefix = location.prefix && `${location.prefix}/`;
    this.url = `s3://${location.bucket}${location.prefix && `/${location.prefix}`}`;
  }

  async read(key: string, range: ByteRange, options: ReadOptions = {}): Promise<Buffer> {
    if (range.length === 0) return Buffer.alloc(0);
    const args = { range, version: options.version ?? '' };
    const data = await paced(options, 'read', range.length, () =>
      this.#retrying('get', key, options, (kind) =>
        this.#hedger.run(
          range.length,
          (signal, isHedge) => this.#attempt('get', key, args, { ...options, signal }, isHedge ? 'hedge' : kind),
          options.signal,
        ),
      ),
    );
    return Buffer.from(data.buffer, data.byteOffset, data.length);
  }

  async stat(key: string, options: TransferOptions = {}): Promise<ObjectInfo | undefined> {
    const found = await unlessStatus([404], this.#request('head', key, {}, options));
    return found && { key, ...found };
  }

  async putFile(key: string, source: FileSource, options: TransferOptions = {}): Promise<void> {
    const range = { offset: 0, length: await sizeOf(source) };
    if (range.length > PIECE_BYTES) return this.#putInParts(key, source, range, options);
    await paced(options, 'write', range.length, () => this.#request('put', key, { source, range }, options));
  }

  async *list(prefix: string, options: TransferOptions = {}): AsyncIterable<ObjectInfo> {
    let pageToken: string | undefined;
    do {
      const page = await this.#request('list', prefix, { pageToken }, options);
      for (const object of page.objects) yield { ...object, key: object.key.slice(this.#keyPrefix.length) };
      pageToken = page.nextPageToken;
    } while (pageToken !== undefined);
  }

  async delete(key: string, options: DeleteOptions = {}): Promise<void> {
    for (const draft of options.unfinished ? await this.findDrafts(key, '', options) : []) {
      if (draft.key === key) await this.discardDraft(draft, options);
    }
    // S3 reports success for a missing key, but Google's store does not.
    await unlessStatus([404], this.#request('delete', key, {}, options));
  }

  async putDraft(key: string, source: FileSource, options: TransferOptions): Promise<Draft> {
    const whole = { offset: 0, length: await sizeOf(source) };
    return { key, ticket: JSON.stringify(await this.#uploadParts(key, source, whole, options)) };
  }

  publishDraft({ key, ticket }: Draft, options: TransferOptions): Promise<void> {
    return this.#finishUpload(key, JSON.parse(ticket), () => true, options);
  }

  async discardDraft({ key, ticket }: Draft, options: TransferOptions): Promise<void> {
    const { uploadId }: Upload = JSON.parse(ticket);
    await unlessStatus(REFUSALS, this.#request('abortUpload', key, { uploadId }, options));
  }

  async findDrafts(prefix: string, mark: string, options: TransferOptions): Promise<Draft[]> {
    const uploads = (await unlessStatus(REFUSALS, this.#request('listUploads', prefix, {}, options))) ?? [];
    return uploads
      .filter(({ key }) => key.includes(mark))
      .map(({ key, uploadId }) => ({ key: key.slice(this.#keyPrefix.length), ticket: JSON.stringify({ uploadId }) }));
  }

  async #putInParts(key: string, source: FileSource, whole: ByteRange, options: TransferOptions): Promise<void> {
    // To keys without s3:ListBucket, a missing object is forbidden.
    const before = await unlessStatus([403], this.stat(key, options));
    const upload = await this.#uploadParts(key, source, whole, options);
    const isOurs = (found: ObjectInfo): boolean =>
      found.sizeBytes === whole.length && found.version !== before?.version;
    await this.#finishUpload(key, upload, isOurs, options).catch((error: unknown) =>
      this.#giveUp(key, upload.uploadId, error, options),
    );
  }

  async #uploadParts(key: string, source: FileSource, whole: ByteRange, options: TransferOptions): Promise<Upload> {
    const partBytes = Math.max(PIECE_BYTES, Math.ceil(whole.length / MAX_PARTS));
    const parts = whole.length > 0 ? splitRange(whole, partBytes) : [whole];
    // An attempt is not cut short, since nobody could abort an upload whose id was never heard.
    const uploadId = await this.#retrying('startUpload', key, options, (kind) =>
      this.#attempt('startUpload', key, {}, { meter: options.meter }, kind),
    );
    const partTags: string[] = [];
    await forEachConcurrently(parts, CONCURRENT_PARTS, async (range, index) => {
      const part = { uploadId, partNumber: index + 1, source, range };
      const send = (): Promise<string> => this.#request('putPart', key, part, options);
      partTags[index] = await paced(options, 'write', range.length, send);
    }).catch((error: unknown) => this.#giveUp(key, uploadId, error, options));
    return { uploadId, partTags };
  }

  async #finishUpload(
    key: string,
    upload: Upload,
    isOurs: (found: ObjectInfo) => boolean,
    options: TransferOptions,
  ): Promise<void> {
    await this.#request('finishUpload', key, upload, options).catch(async (error: unknown) => {
      // When the reply to a successful attempt was lost, the next attempt finds the upload gone.
      const found = failureOf(error)?.httpStatus === 404 ? await this.stat(key, options) : undefined;
      if (!found || !isOurs(found)) throw error;
    });
  }

  /** Parts are billed until aborted. One attempt, because the first failure is the one to report, and soon. */
  async #giveUp(key: string, uploadId: string, error: unknown, { meter }: TransferOptions): Promise<never> {
    await this.#attempt('abortUpload', key, { uploadId }, { meter }, 'first').catch(() => {});
    throw error;
  }

  #request<Op extends Operation>(
    operation: Op,
    key: string,
    args: ArgsOf<Op>,
    options: TransferOptions,
  ): Promise<ResultOf<Op>> {
    return this.#retrying(operation, key, options, (kind) => this.#attempt(operation, key, args, options, kind));
  }

  #retrying<T>(
    operation: Operation,
    key: string,
    { signal }: TransferOptions,
    attempt: (kind: RequestUsage['kind']) => Promise<T>,
  ): Promise<T> {
    return retrying(this.#retries, `${VERBS[operation] ?? 'write'} ${this.url}/${key}`, signal, attempt);
  }

  async #attempt<Op extends Operation>(
    operation: Op,
    key: string,
    args: ArgsOf<Op>,
    { signal, meter }: TransferOptions,
    kind: RequestUsage['kind'],
  ): Promise<ResultOf<Op>> {
    const { access, bucket } = this.#location;
    const { silenceMs } = this.#retries;
    const request: S3Request<Op> = { access, bucket, key: this.#keyPrefix + key, operation, args, silenceMs };
    const writtenBytes = 'source' in args ? (args as ArgsOf<'put'>).range.length : 0;
    return settle(this.#transfers.start<ResultOf<Op>>(request, signal), { meter }, kind, writtenBytes);
  }
}
