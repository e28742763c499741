import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { ReplyStream, RpcServer } from '../../common/rpc/server.ts';
import { Stop } from '../../common/stop.ts';
import type { ClusterView } from '../../generated/backend.ts';
import { ExportsService } from '../../generated/export.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import { TopicsService } from '../../generated/kafka.ts';
import { ExternalFilesService, LoadCoordinatorService, type StreamLoadReply } from '../../generated/load.ts';
import type { BackendStores } from '../cache/backend-stores.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import type { HttpPort, LoadHead } from '../http/http-port.ts';
import type { RunErrand } from '../workload/errand.ts';
import { ExportSteps } from './export/steps.ts';
import { FragmentLoad, type LoadEnvironment } from './fragment-load.ts';
import { inspectFiles } from './inspect.ts';
import type { Topics } from './kafka/topics.ts';
import type { LoadHandle } from './native-load.ts';
import { Upload, Uploads } from './uploads.ts';

export interface LoadsOptions {
  /** For request bodies, and for files until they are uploaded. */
  folder: string;
  giveWay: (group: string) => Promise<void>;
  chargeCpu: (group: string, micros: number) => void;
  runErrand: RunErrand;
  collectText: LoadEnvironment['collectText'];
  stores: BackendStores;
  topics: Topics;
  cache: BlockCache;
  rpc: RpcClient;
}

type RunWithLoad = (replies: ReplyStream<FragmentReply>, load?: LoadHandle) => Promise<void>;

/** For a client to follow an FE's redirect. */
const REDIRECT_MS = 500;

/** How data enters through this BE: Stream Load, external files, and the fragments that write tables or exports. */
export class Loads {
  readonly #environment: LoadEnvironment;
  readonly #folder: string;
  readonly #runErrand: RunErrand;
  readonly #chargeCpu: LoadsOptions['chargeCpu'];
  #isDraining = false;
  #closed = false;

  constructor({ folder, topics, stores, cache, rpc, giveWay, chargeCpu, runErrand, collectText }: LoadsOptions) {
    this.#chargeCpu = chargeCpu;
    this.#runErrand = runErrand;
    this.#environment = { topics, stores, cache, rpc, giveWay, collectText, uploads: new Uploads() };
    this.#folder = folder;
  }

  /** Runs a fragment. One that reads text files or has a sink gets a load, whose failures abort the replies' signal. */
  during(fragment: Fragment, replies: ReplyStream<FragmentReply>, run: RunWithLoad): Promise<void> {
    const isLoad = fragment.sink || fragment.fileSink || fragment.tables.some(({ external }) => external?.text);
    return isLoad ? this.#load(fragment, replies, run) : run(replies);
  }

  async #load(fragment: Fragment, replies: ReplyStream<FragmentReply>, run: RunWithLoad): Promise<void> {
    await this.#environment.giveWay(fragment.workloadGroup);
    const failure = new Stop();
    replies.signal.throwIfAborted();
    replies.signal.addEventListener('abort', () => failure.abort(replies.signal.reason));
    const load = new FragmentLoad(fragment, join(this.#folder, randomUUID()), this.#environment, {
      send: (written) => replies.send({ written }),
      fail: (error) => failure.abort(error),
    });
    let hasSucceeded = false;
    try {
      await run({ send: replies.send, signal: failure.signal }, load.handle);
      hasSucceeded = true;
    } finally {
      await load.close(hasSucceeded);
    }
  }

  get uploadCount(): number {
    return this.#environment.uploads.count;
  }

  /** Takes the Stream Loads that an FE has already sent here. Resolves once each has had its reply, or after `graceMs`. */
  async drain(graceMs: number): Promise<void> {
    const deadlineMs = performance.now() + graceMs;
    this.#isDraining = true;
    await sleep(REDIRECT_MS);
    this.#closed = true;
    while (this.uploadCount > 0 && performance.now() < deadlineMs) await sleep(10);
  }

  serveRpc(server: RpcServer): void {
    server.unary(TopicsService.survey, (request) => this.#environment.topics.survey(request));
    server.unary(ExternalFilesService.inspect, (request, signal) =>
      this.#runErrand(request, (errand) => inspectFiles(request, this.#environment, errand, signal)),
    );
    for (const step of ['check', 'publish', 'abandon'] as const) {
      const { stores, giveWay } = this.#environment;
      server.unary(ExportsService[step], (request) =>
        new ExportSteps(request, stores, giveWay)[step]().then(() => ({})),
      );
    }
    server.unary(ExternalFilesService.readSmallBody, async ({ uploadId, maxBytes }) => {
      const body = await this.#environment.uploads.named(uploadId).readIfSmall(maxBytes);
      // Otherwise there may be no other BE to write it.
      return { data: body && !this.#isDraining ? body : Buffer.alloc(0) };
    });
  }

  async streamLoad(head: LoadHead, port: HttpPort, view: ClusterView | undefined): Promise<StreamLoadReply> {
    if (this.#closed) throw new BulkheadError('UNAVAILABLE', 'The backend is shutting down; send the load again');
    const { stores, uploads, giveWay } = this.#environment;
    const upload = new Upload(head.uploadId, {
      port,
      stores,
      folder: this.#folder,
      giveWay,
      chargeCpu: this.#chargeCpu,
    });
    return uploads.during(upload, () => this.#coordinate(head, upload.abandoned.signal, view));
  }

  /** For a Stream Load whose client has gone. */
  abandon(uploadId: string): void {
    this.#environment.uploads.abandon(uploadId);
  }

  async #coordinate(head: LoadHead, signal: AbortSignal, view: ClusterView | undefined): Promise<StreamLoadReply> {
    try {
      if (!view) throw new BulkheadError('UNAVAILABLE', 'This backend has not heard from a frontend yet');
      const load = { ...head, backendId: view.backendId };
      return await this.#environment.rpc.call(view.frontendAddress, LoadCoordinatorService.streamLoad, load, {
        signal,
      });
    } catch (error) {
      const Message = `${messageOf(error)}. The load may have been committed: send it again with the same label`;
      const json = JSON.stringify({ Label: head.headers.label ?? '', Status: 'Fail', Message });
      return { json, badRowMessages: [] };
    }
  }
}
