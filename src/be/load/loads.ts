import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';
import { LRUCache } from 'lru-cache';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { ReplyStream, RpcServer } from '../../common/rpc/server.ts';
import { authorizationChecker } from '../../common/rpc/token.ts';
import { Stop } from '../../common/stop.ts';
import {
  routeStreamLoad,
  type StreamLoadHttpReply,
  type StreamLoadHttpRequest,
} from '../../common/stream-load-route.ts';
import type { ClusterView } from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import { ExternalFilesService, LoadCoordinatorService, type StreamLoadReply } from '../../generated/load.ts';
import type { BackendStores } from '../cache/backend-stores.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import { FragmentLoad, type LoadEnvironment } from './fragment-load.ts';
import { inspectFiles } from './inspect.ts';
import type { LoadHandle } from './native-load.ts';
import { Upload, Uploads } from './uploads.ts';

export interface LoadsOptions {
  /** For request bodies, and for files until they are uploaded. */
  folder: string;
  giveWay: (group: string) => Promise<void>;
  stores: BackendStores;
  cache: BlockCache;
  rpc: RpcClient;
}

/** The bad rows of this many loads are kept for their ErrorURL. */
const KEPT_ERROR_LOGS = 1000;

/** For a client to follow an FE's redirect. */
const REDIRECT_MS = 500;

/** How data enters through this BE: Stream Load, external files, and the fragments that write tables. */
export class Loads {
  readonly #environment: LoadEnvironment;
  readonly #folder: string;
  readonly #errorLogs = new LRUCache<string, { text: string; admits: (authorization?: string) => boolean }>({
    max: KEPT_ERROR_LOGS,
  });
  #closed = false;

  constructor({ folder, stores, cache, rpc, giveWay }: LoadsOptions) {
    this.#environment = { stores, cache, rpc, giveWay, uploads: new Uploads() };
    this.#folder = folder;
  }

  /** Runs a fragment. One that reads text files or has a sink gets a load, whose failures abort the replies' signal. */
  async during(
    fragment: Fragment,
    replies: ReplyStream<FragmentReply>,
    run: (replies: ReplyStream<FragmentReply>, load?: LoadHandle) => Promise<void>,
  ): Promise<void> {
    if (!fragment.sink && !fragment.tables.some(({ external }) => external?.text)) return run(replies);
    await this.#environment.giveWay(fragment.workloadGroup);
    const failure = new Stop();
    replies.signal.throwIfAborted();
    replies.signal.addEventListener('abort', () => failure.abort(replies.signal.reason));
    const load = new FragmentLoad(fragment, join(this.#folder, randomUUID()), this.#environment, {
      send: (written) => replies.send({ written }),
      fail: (error) => failure.abort(error),
    });
    try {
      await run({ send: replies.send, signal: failure.signal }, load.handle);
    } finally {
      await load.close();
    }
  }

  get uploadCount(): number {
    return this.#environment.uploads.count;
  }

  /** Takes the Stream Loads that an FE has already sent here. Resolves once each has had its reply, or after `graceMs`. */
  async drain(graceMs: number): Promise<void> {
    const deadlineMs = performance.now() + graceMs;
    await sleep(REDIRECT_MS);
    this.#closed = true;
    while (this.uploadCount > 0 && performance.now() < deadlineMs) await sleep(10);
  }

  serveRpc(server: RpcServer): void {
    server.unary(ExternalFilesService.inspect, (request, signal) => inspectFiles(request, this.#environment, signal));
  }

  serveHttp(http: FastifyInstance, view: () => ClusterView | undefined): void {
    routeStreamLoad(http, (request) => this.#streamLoad(request, view()));
    http.get<{ Querystring: { file?: string } }>('/api/_load_error_log', (request, reply) => {
      const log = this.#errorLogs.get(request.query.file ?? '');
      if (log?.admits(request.headers.authorization))
        return reply.header('x-content-type-options', 'nosniff').send(log.text);
      const refusal = "This needs the load's own user and password, and a log that this backend still has\n";
      return reply.code(401).header('www-authenticate', 'Basic realm="Bulkhead"').send(refusal);
    });
  }

  async #streamLoad(request: StreamLoadHttpRequest, view: ClusterView | undefined): Promise<StreamLoadHttpReply> {
    if (this.#closed) throw new BulkheadError('UNAVAILABLE', 'The backend is shutting down; send the load again');
    const { stores, uploads } = this.#environment;
    const startMs = Date.now();
    const upload = new Upload(request, stores, this.#folder);
    const { json, badRowMessages } = await uploads.during(upload, () => this.#coordinate(request, upload, view));
    const measures = {
      LoadBytes: upload.bytes,
      LoadTimeMs: Date.now() - startMs,
      ReadDataTimeMs: Math.round(upload.readMs),
    };
    const reply = { ...JSON.parse(json), ...measures };
    if (badRowMessages.length === 0) return { json: reply };
    this.#errorLogs.set(upload.id, {
      text: `${badRowMessages.join('\n')}\n`,
      admits: authorizationChecker(request.headers.authorization ?? ''),
    });

    const ErrorURL = `${request.scheme}://${request.headers.host}/api/_load_error_log?file=${upload.id}`;
    return { json: { ...reply, FirstErrorMsg: badRowMessages[0], ErrorURL } };
  }

  async #coordinate(
    request: StreamLoadHttpRequest,
    upload: Upload,
    view: ClusterView | undefined,
  ): Promise<StreamLoadReply> {
    try {
      if (!view) throw new BulkheadError('UNAVAILABLE', 'This backend has not heard from a frontend yet');
      const load = { ...request, uploadId: upload.id, backendId: view.backendId };
      return await this.#environment.rpc.call(view.frontendAddress, LoadCoordinatorService.streamLoad, load, request);
    } catch (error) {
      const Message = `${messageOf(error)}. The load may have been committed: send it again with the same label`;
      const json = JSON.stringify({ Label: request.headers.label ?? '', Status: 'Fail', Message });
      return { json, badRowMessages: [] };
    }
  }
}
