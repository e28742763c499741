import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { sendS3Error } from './fault-proxy.ts';

export type Write = 'start' | 'part' | 'finish' | 'abort' | 'put' | 'delete';

export interface FakeS3 {
  endpoint: string;
  /** By `bucket/key`. */
  objects: Map<string, Buffer>;
  /** Of every request so far. */
  headers: IncomingHttpHeaders[];
  /** The multipart uploads that have not ended, by id. */
  uploads: Map<string, { path: string; parts: Buffer[] }>;
  /** Awaited before each request that changes something. If it gives true, the request is denied. */
  onWrite: (write: Write, path: string) => unknown;
  close(): Promise<void>;
}

const keyTag = (path: string): string =>
  `<Key>${path.slice(path.indexOf('/') + 1).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</Key>`;

function uploadListing({ uploads }: FakeS3, bucket: string, prefix: string): string {
  const found = [...uploads].filter(([, { path }]) => path.startsWith(bucket.replace(/\/?$/, '/') + prefix));
  const entries = found.map(([id, { path }]) => `<Upload>${keyTag(path)}<UploadId>${id}</UploadId></Upload>`);
  return `<ListMultipartUploadsResult>${entries.join('')}</ListMultipartUploadsResult>`;
}

async function write(store: FakeS3, path: string, query: URLSearchParams, response: ServerResponse): Promise<unknown> {
  const body = Buffer.concat(await response.req.toArray());
  const id = query.get('uploadId');
  const writes: Record<string, Write> = id
    ? { PUT: 'part', POST: 'finish', DELETE: 'abort' }
    : { PUT: 'put', POST: 'start', DELETE: 'delete' };
  const kind = writes[response.req.method as string] as Write;
  if ((await store.onWrite(kind, path)) === true) return sendS3Error(response, 403, 'AccessDenied');
  if (kind === 'put') store.objects.set(path, body);
  if (kind === 'delete') store.objects.delete(path);
  if (kind === 'start') {
    const started = randomUUID();
    store.uploads.set(started, { path, parts: [] });
    return response.end(
      `<InitiateMultipartUploadResult><UploadId>${started}</UploadId></InitiateMultipartUploadResult>`,
    );
  }
  if (!id) return response.end();
  const upload = store.uploads.get(id);
  if (!upload) return sendS3Error(response, 404, 'NoSuchUpload');
  if (kind === 'part') {
    upload.parts[Number(query.get('partNumber')) - 1] = body;
    return response.setHeader('etag', `"${query.get('partNumber')}"`).end();
  }
  store.uploads.delete(id);
  if (kind === 'abort') return response.end();
  store.objects.set(path, Buffer.concat(upload.parts));
  return response.end('<CompleteMultipartUploadResult></CompleteMultipartUploadResult>');
}

function listing(objects: Map<string, Buffer>, bucket: string, prefix: string): string {
  const folder = bucket.replace(/\/?$/, '/');
  const contents = [...objects]
    .filter(([path]) => path.startsWith(folder + prefix))
    .map(([path, data]) => `${keyTag(path)}<Size>${data.length}</Size><ETag>${hash('md5', data)}</ETag>`);
  return `<ListBucketResult>${contents.map((entry) => `<Contents>${entry}</Contents>`).join('')}</ListBucketResult>`;
}

/** Just enough of S3 to list, read and write objects, for tests that must run with no server installed. It checks no signature. */
export async function startFakeS3(): Promise<FakeS3> {
  const objects = new Map<string, Buffer>();
  const headers: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    headers.push(request.headers);
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://store');
    const path = decodeURIComponent(pathname.slice(1));
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return write(store, path, searchParams, response).catch(() => response.destroy());
    }
    if (searchParams.has('uploads')) return response.end(uploadListing(store, path, searchParams.get('prefix') ?? ''));
    if (searchParams.has('list-type')) return response.end(listing(objects, path, searchParams.get('prefix') ?? ''));
    const data = objects.get(path);
    if (data === undefined) return sendS3Error(response, 404, 'NoSuchKey');
    const etag = `"${hash('md5', data)}"`;
    if ((request.headers['if-match'] ?? etag) !== etag) return sendS3Error(response, 412, 'PreconditionFailed');
    const [start = 0, last = data.length - 1] = request.headers.range?.match(/\d+/g)?.map(Number) ?? [];
    const body = data.subarray(start, last + 1);
    const span = `bytes ${start}-${start + body.length - 1}/${data.length}`;
    response.writeHead(request.headers.range ? 206 : 200, {
      etag,
      'content-length': body.length,
      'content-range': span,
    });
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = async (): Promise<void> => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  };
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const store: FakeS3 = { endpoint, objects, headers, uploads: new Map(), onWrite: () => {}, close };
  return store;
}
