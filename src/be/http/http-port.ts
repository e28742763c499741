import { Worker } from 'node:worker_threads';
import type { MetricsAccess } from '../../common/metrics-access.ts';
import type { Status } from '../../common/status-server.ts';
import { ThreadCalls } from '../../common/thread-calls.ts';
import type { Tls } from '../../common/tls.ts';
import type { StreamLoadReply, StreamLoadRequest } from '../../generated/load.ts';
import type { Piece } from './body.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const WORKER_URL = new URL('../../../dist/be/http/http-thread.js', import.meta.url);

export interface HttpSettings {
  tls: Tls | undefined;
  metricsToken: string | undefined;
}

export type LoadHead = Omit<StreamLoadRequest, 'backendId'>;

export interface CacheCall {
  authorization: string | undefined;
  query: unknown;
}

export interface CacheAnswer {
  httpStatus: number;
  msg: string;
}

/** What the port asks of the event loop. */
export interface Routes extends Status, Pick<MetricsAccess, 'requireAdmin'> {
  controlCache(call: CacheCall): Promise<CacheAnswer>;
  /** The body can be read until this settles. */
  streamLoad(head: LoadHead): Promise<StreamLoadReply>;
  /** Its client has gone. */
  abandonLoad(uploadId: string): void;
  logRejection(stack: string): void;
}

/** What the event loop asks of the port. `cpuMicros` is what the thread has spent on that piece. */
export interface PortMethods {
  /** Gives the port, which the system picks if `port` is 0. */
  listen(host: string, port: number): Promise<number>;
  peekIfSmall(uploadId: string, maxBytes: number): Promise<Piece | undefined>;
  read(uploadId: string, leastBytes: number): Promise<Piece & { cpuMicros: number }>;
  /** Reads a piece, and adds it to the file. */
  append(uploadId: string, leastBytes: number, path: string): Promise<{ isLast: boolean; cpuMicros: number }>;
  close(): Promise<void>;
}

/** The BE's HTTP port. It has a thread of its own, so that no body crosses the event loop. */
export class HttpPort extends ThreadCalls<PortMethods> {
  readonly #worker: Worker;

  constructor(settings: HttpSettings, routes: Routes) {
    // With no listener for its errors, an uncaught exception there ends the process, as one on the event loop does.
    const worker = new Worker(WORKER_URL, { workerData: settings });
    super(worker, routes);
    this.#worker = worker;
  }

  async close(): Promise<void> {
    await this.call('close');
    await this.#worker.terminate();
  }
}
