import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { sendS3Error } from './fault-proxy.ts';

export interface FakeS3 {
  endpoint: string;
  /** By `bucket/key`. */
  objects: Map<string, Buffer>;
  /** Of every request so far. */
  headers: IncomingHttpHeaders[];
  close(): Promise<void>;
}

function listing(objects: Map<string, Buffer>, bucket: string, prefix: string): string {
  const folder = bucket.replace(/\/?$/, '/');
  const contents = [...objects]
    .filter(([path]) => path.startsWith(folder + prefix))
    .map(
      ([path, data]) =>
        `<Key>${path.slice(folder.length)}</Key><Size>${data.length}</Size><ETag>${hash('md5', data)}</ETag>`,
    );
  return `<ListBucketResult>${contents.map((entry) => `<Contents>${entry}</Contents>`).join('')}</ListBucketResult>`;
}

/** Just enough of S3 to list and read objects, for tests that must run with no server installed. It checks no signature. */
export async function startFakeS3(): Promise<FakeS3> {
  const objects = new Map<string, Buffer>();
  const headers: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    headers.push(request.headers);
    const { pathname, searchParams } = new URL(request.url ?? '', 'http://store');
    const path = decodeURIComponent(pathname.slice(1));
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
  return { endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, objects, headers, close };
}
