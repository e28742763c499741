/** A stand-in for an Iceberg REST catalog, and tables for it. test/external/lake.test.ts has real ones of both. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type ContentFile, encodeEntry, writeManifest, writeManifestList } from '../../src/common/iceberg/manifests.ts';
import type { Field, Schema } from '../../src/common/iceberg/metadata.ts';

export type ListedFile = Pick<ContentFile<number>, 'file_path' | 'record_count' | 'file_size_in_bytes'> &
  Partial<ContentFile<number>>;

/** A table with no partitions, whose manifests go to `put`. */
export class StandInTable {
  readonly location: string;
  /** What the catalog answers with. */
  readonly reply: { metadata: Record<string, unknown>; config?: Record<string, string> };
  readonly #schema: Schema;
  readonly #put: (path: string, bytes: Buffer) => unknown;
  readonly #manifests: Parameters<typeof writeManifestList>[0][number][] = [];
  readonly #snapshots: object[] = [];

  constructor(location: string, fields: Field[], put: (path: string, bytes: Buffer) => unknown) {
    this.location = location;
    this.#schema = { type: 'struct', 'schema-id': 0, fields };
    this.#put = put;
    const schemas = {
      schemas: [this.#schema],
      'current-schema-id': 0,
      'partition-specs': [{ 'spec-id': 0, fields: [] }],
    };
    this.reply = {
      metadata: { 'format-version': 2, 'table-uuid': randomUUID(), location, ...schemas, snapshots: this.#snapshots },
    };
  }

  /** The files are all data, or all deletes. */
  async commit(files: ListedFile[]): Promise<void> {
    const id = this.#snapshots.length + 1;
    const content = files[0]?.content ? 1 : 0;
    const entries = files.map((file) =>
      encodeEntry({
        status: 1,
        snapshot_id: id,
        data_file: { content: 0, file_format: 'PARQUET', partition: {}, ...file },
      }),
    );
    const manifest = await writeManifest(entries, content ? 'deletes' : 'data', this.#schema);
    const [manifest_path, list] = [`${this.location}/manifest-${id}.avro`, `${this.location}/list-${id}.avro`];
    const counts = { added_files_count: files.length, existing_files_count: 0, deleted_files_count: 0 };
    const rows = { added_rows_count: 0, existing_rows_count: 0, deleted_rows_count: 0 };
    const numbers = { sequence_number: id, min_sequence_number: id, added_snapshot_id: id, partition_spec_id: 0 };
    this.#manifests.unshift({
      manifest_path,
      manifest_length: manifest.length,
      content,
      partitions: null,
      ...counts,
      ...rows,
      ...numbers,
    });
    await this.#put(manifest_path, manifest);
    await this.#put(list, await writeManifestList(this.#manifests, id, id));
    this.#snapshots.push({ 'snapshot-id': id, 'timestamp-ms': Date.now(), 'manifest-list': list });
    this.reply.metadata['current-snapshot-id'] = id;
  }
}

export async function startStandInCatalog() {
  const catalog = {
    uri: '',
    /** By namespace, then by name. */
    tables: {} as Record<string, Record<string, { reply: object }>>,
    overrides: {} as Record<string, string>,
    /** With one, every request needs a token that it was exchanged for. */
    credential: '',
    tokens: new Set<string>(),
    requests: [] as { url: string; headers: IncomingHttpHeaders }[],
    /** Takes the place of the usual answer where it gives one. */
    intercept: (_path: string): [status: number, body: string, headers?: Record<string, string>] | undefined =>
      undefined,
    async close(): Promise<void> {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };

  /** One to a page. */
  function paged(member: string, items: unknown[], page: number): object {
    return { [member]: items.slice(page, page + 1), 'next-page-token': page + 1 < items.length ? `${page + 1}` : null };
  }

  function answer({ pathname, searchParams }: URL, token: string, form: URLSearchParams): [number, object] {
    if (pathname === '/v1/oauth/tokens') {
      const given = `${form.get('client_id')}:${form.get('client_secret')}`;
      if (given !== catalog.credential) return [401, { error: 'invalid_client', error_description: `Not ${given}` }];
      const access_token = randomUUID();
      catalog.tokens.add(access_token);
      return [200, { access_token }];
    }
    if (catalog.credential && !catalog.tokens.has(token))
      return [401, { error: { message: `Unknown token ${token}` } }];
    if (pathname === '/v1/config') return [200, { defaults: {}, overrides: catalog.overrides }];
    const [namespace, tables, name] =
      pathname.split('/namespaces')[1]?.split('/').slice(1).map(decodeURIComponent) ?? [];
    const page = Number(searchParams.get('pageToken'));
    const parent = searchParams.get('parent');
    const children = Object.keys(catalog.tables)
      .map((each) => each.split('\x1f'))
      .filter((levels) => levels.slice(0, -1).join('\x1f') === (parent ?? ''));
    if (namespace === undefined) return [200, paged('namespaces', children, page)];
    const found = catalog.tables[namespace];
    const identifiers = Object.keys(found ?? {}).map((each) => ({ namespace: [namespace], name: each }));
    const reply = name ? found?.[name]?.reply : found && (tables ? paged('identifiers', identifiers, page) : {});
    return reply ? [200, reply] : [404, { error: { message: 'Not found' } }];
  }

  const server = createServer(async (request, response) => {
    const { url = '', headers } = request;
    catalog.requests.push({ url, headers });
    const form = new URLSearchParams(await text(request));
    const [status, body, extra] =
      catalog.intercept(url) ?? answer(new URL(url, catalog.uri), headers.authorization?.slice(7) ?? '', form);
    response.writeHead(status, extra).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  catalog.uri = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return catalog;
}
