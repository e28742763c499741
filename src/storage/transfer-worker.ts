// A thread that makes requests to stores, one attempt each, so that signing, TLS and copying stay off the event loop.
import { parentPort } from 'node:worker_threads';
import { messageOf } from '../common/errors.ts';
import { becomeTransferThread } from '../common/transfer-thread.ts';
import { performHdfs } from './hdfs/operations.ts';
import type { HdfsRequest } from './hdfs/protocol.ts';
import { RequestFailed } from './retries.ts';
import { S3Clients } from './s3-clients.ts';
import { type Call, OPERATIONS, OVERWRITTEN, PermanentFailure } from './s3-operations.ts';
import type { Operation, ResultOf, S3Request } from './s3-protocol.ts';
import {
  type Attempt,
  type Failure,
  type FromWorker,
  type Reply,
  Silence,
  type ToWorker,
  type TransferRequest,
} from './transfer-protocol.ts';

const TRANSIENT_CODES = new Set(['RequestTimeout', 'SlowDown', 'InternalError', 'BadDigest', 'IncompleteBody']);
const HOPELESS_NETWORK_CODE = /^(ENOTFOUND|ERR_INVALID|ERR_TLS|ERR_SSL|EPROTO)|CERT/;
/** A store's error text is shown to users, so it is kept short. */
const MAX_CAUSE_CHARS = 300;

const takeCpuMicros = becomeTransferThread();
const clients = new S3Clients();
const running = new Map<number, RunningAttempt>();

function describeFailure(error: unknown): Failure {
  if (error instanceof RequestFailed) return error.failure;
  if (error instanceof PermanentFailure) return { cause: error.message, transient: false };
  const { name, code = '', $metadata } = error as Error & { code?: string; $metadata?: { httpStatusCode?: number } };
  const httpStatus = $metadata?.httpStatusCode;
  const message = (messageOf(error).split('\n')[0] ?? '').slice(0, MAX_CAUSE_CHARS);
  if (httpStatus === undefined) {
    const hopeless =
      name === 'CredentialsProviderError' || name === 'EndpointError' || HOPELESS_NETWORK_CODE.test(code);
    return { cause: message.includes(code) ? message : `${message} (${code})`.trim(), transient: !hopeless };
  }
  if (httpStatus === 412) return { cause: OVERWRITTEN, transient: false, httpStatus };
  const detail = message === 'UnknownError' || message === name ? '' : `: ${message}`;
  return {
    cause: `HTTP ${httpStatus} ${name}${detail}`,
    // A failure under a status of success is a reply that broke off.
    transient: httpStatus < 300 || httpStatus >= 500 || [408, 429].includes(httpStatus) || TRANSIENT_CODES.has(name),
    httpStatus,
    name,
  };
}

function performS3<Op extends Operation>(request: S3Request<Op>, { signal, progress }: Attempt): Promise<ResultOf<Op>> {
  const object = { Bucket: request.bucket, Key: request.key };
  const call: Call = { client: clients.for(request.access), object, options: { abortSignal: signal }, progress };
  return OPERATIONS[request.operation](call, request.args);
}

class RunningAttempt implements Attempt {
  receivedBytes = 0;
  readonly #id: number;
  readonly #silenceMs: number;
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #silence: NodeJS.Timeout | undefined;
  #mayStep = false;
  #wake: (() => void) | undefined;

  constructor(id: number, silenceMs: number) {
    this.#id = id;
    this.#silenceMs = silenceMs;
    this.allowSilence(silenceMs);
  }

  readonly progress = (bytes: number): void => {
    this.receivedBytes += bytes;
    this.#silence?.refresh();
  };

  allowSilence(ms: number): void {
    this.stopClock();
    const giveUp = (): void => this.#controller.abort(new Silence(`timed out after ${ms / 1000} s without an answer`));
    this.#silence = setTimeout(giveUp, ms);
  }

  stopClock(): void {
    clearTimeout(this.#silence);
    this.#silence = undefined;
  }

  async step<T>(work: () => Promise<T>): Promise<T> {
    this.stopClock();
    if (!this.#mayStep && !this.signal.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.signal.throwIfAborted();
    this.#mayStep = false;
    this.allowSilence(this.#silenceMs);
    const result = await work();
    parentPort?.postMessage({ id: this.#id } satisfies FromWorker);
    return result;
  }

  obey(order: 'abort' | 'step'): void {
    if (order === 'abort') this.#controller.abort(new Error('cancelled'));
    else this.#mayStep = true;
    this.#wake?.();
  }
}

async function outcomeOf(request: TransferRequest, attempt: Attempt): Promise<Reply['outcome']> {
  try {
    if ('hdfs' in request) return { result: await performHdfs(request as HdfsRequest, attempt) };
    return { result: await performS3(request as S3Request, attempt) };
  } catch (error) {
    return { failure: describeFailure(attempt.signal.aborted ? attempt.signal.reason : error) };
  }
}

parentPort?.on('message', async ({ id, ...message }: ToWorker) => {
  if ('order' in message) return running.get(id)?.obey(message.order);
  const attempt = new RunningAttempt(id, message.request.silenceMs);
  running.set(id, attempt);
  const outcome = await outcomeOf(message.request, attempt);
  attempt.stopClock();
  running.delete(id);
  const reply = { outcome, receivedBytes: attempt.receivedBytes, cpuMicros: takeCpuMicros() };
  const result = 'result' in outcome ? outcome.result : undefined;
  const moved = result instanceof Uint8Array ? [result.buffer as ArrayBuffer] : [];
  parentPort?.postMessage({ id, reply } satisfies FromWorker, moved);
});
