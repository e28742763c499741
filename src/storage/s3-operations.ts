import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { release } from '../common/release.ts';
import { readSource } from './local-file.ts';
import { type ByteRange, type FileSource, splitRange } from './object-store.ts';
import type { ArgsOf, Operation, ResultOf } from './s3-protocol.ts';

export interface Call {
  client: s3.S3Client;
  object: { Bucket: string; Key: string };
  options: { abortSignal: AbortSignal };
  /** Reports that the connection is alive. */
  progress: (receivedBytes: number) => void;
}

/** A failure that trying again cannot mend. */
export class PermanentFailure extends Error {}

export const OVERWRITTEN = 'it was overwritten while being read';
/** Bodies are sent in slices, so that a slow upload can be told from a stalled one. */
const SLICE_BYTES = 256 * 1024;

const unquoted = (tag: string | undefined): string => (tag ?? '').replaceAll('"', '');

async function get(call: Call, { range, version }: ArgsOf<'get'>): Promise<Uint8Array> {
  const span = `${range.offset}-${range.offset + range.length - 1}`;
  const reply = await call.client.send(
    new s3.GetObjectCommand({ ...call.object, Range: `bytes=${span}`, IfMatch: version ? `"${version}"` : undefined }),
    call.options,
  );
  const body = reply.Body as Readable;
  try {
    if (version && unquoted(reply.ETag) !== version) throw new PermanentFailure(OVERWRITTEN);
    const sent = reply.ContentRange ?? `bytes 0-${(reply.ContentLength ?? 0) - 1}/`;
    if (!sent.startsWith(`bytes ${span}/`)) {
      throw new PermanentFailure(`bytes ${span} were asked for, but the store sent ${sent.split('/')[0]}`);
    }
    const data = Buffer.allocUnsafeSlow(range.length);
    let filled = 0;
    for await (const piece of body as AsyncIterable<Buffer>) {
      piece.copy(data, filled);
      filled += piece.length;
      call.progress(piece.length);
    }
    if (filled !== range.length) throw new Error(`the reply held ${filled} of ${range.length} bytes`);
    return data;
  } finally {
    body.destroy();
  }
}

async function withBody<T>(
  call: Call,
  { source, range }: { source: FileSource; range: ByteRange },
  send: (body: { Body: Readable; ContentLength: number; ContentMD5: string }) => Promise<T>,
): Promise<T> {
  const data = await readSource(source, range).catch((error: Error) => {
    throw new PermanentFailure(`the local file is unreadable: ${error.message}`);
  });
  function* slices(): Iterable<Uint8Array> {
    for (const { offset, length } of splitRange({ offset: 0, length: data.length }, SLICE_BYTES)) {
      call.progress(0);
      yield data.subarray(offset, offset + length);
    }
  }
  const ContentMD5 = createHash('md5').update(data).digest('base64');
  const Body = Readable.from(slices(), { objectMode: false });
  const reply = await send({ Body, ContentLength: data.length, ContentMD5 });
  // A store that has checked the digest has had every byte, and one that has not may answer early.
  if (Body.readableEnded && typeof source === 'string') release([data]);
  return reply;
}

async function list({ client, object, options }: Call, { pageToken }: ArgsOf<'list'>): Promise<ResultOf<'list'>> {
  const page = await client.send(
    new s3.ListObjectsV2Command({ Bucket: object.Bucket, Prefix: object.Key, ContinuationToken: pageToken }),
    options,
  );
  if (page.IsTruncated && (!page.NextContinuationToken || page.NextContinuationToken === pageToken)) {
    throw new PermanentFailure('the store cut the listing short and gave no way to continue it');
  }
  return {
    objects: (page.Contents ?? []).map(({ Key = '', Size = 0, ETag }) => ({
      key: Key,
      sizeBytes: Size,
      version: unquoted(ETag),
    })),
    nextPageToken: page.IsTruncated ? page.NextContinuationToken : undefined,
  };
}

export const OPERATIONS: { [Op in Operation]: (call: Call, args: ArgsOf<Op>) => Promise<ResultOf<Op>> } = {
  get,
  list,
  async head({ client, object, options }) {
    const { ContentLength = 0, ETag } = await client.send(new s3.HeadObjectCommand(object), options);
    return { sizeBytes: ContentLength, version: unquoted(ETag) };
  },
  async put(call, args) {
    await withBody(call, args, (body) =>
      call.client.send(new s3.PutObjectCommand({ ...call.object, ...body }), call.options),
    );
  },
  async startUpload({ client, object, options }) {
    return (await client.send(new s3.CreateMultipartUploadCommand(object), options)).UploadId ?? '';
  },
  async putPart(call, args) {
    const part = { ...call.object, UploadId: args.uploadId, PartNumber: args.partNumber };
    const reply = await withBody(call, args, (body) =>
      call.client.send(new s3.UploadPartCommand({ ...part, ...body }), call.options),
    );
    return reply.ETag ?? '';
  },
  async finishUpload({ client, object, options }, { uploadId, partTags }) {
    const Parts = partTags.map((ETag, index) => ({ ETag, PartNumber: index + 1 }));
    const upload = { ...object, UploadId: uploadId, MultipartUpload: { Parts } };
    await client.send(new s3.CompleteMultipartUploadCommand(upload), options);
  },
  async abortUpload({ client, object, options }, { uploadId }) {
    await client.send(new s3.AbortMultipartUploadCommand({ ...object, UploadId: uploadId }), options);
  },
  async listUploads({ client, object: { Bucket, Key }, options }) {
    const { Uploads = [] } = await client.send(new s3.ListMultipartUploadsCommand({ Bucket, Prefix: Key }), options);
    return Uploads.flatMap((upload) =>
      upload.Key && upload.UploadId ? { key: upload.Key, uploadId: upload.UploadId } : [],
    );
  },
  async delete({ client, object, options }) {
    await client.send(new s3.DeleteObjectCommand(object), options);
  },
};
