/** The BE's end of Backend.RunFragments. */
import type { ServerDuplexStream } from '@grpc/grpc-js';
import { BackendService, type FragmentAnswer, type FragmentRequest, Part } from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import { BulkheadError, invalid, toBulkheadError } from '../errors.ts';
import { IdMap } from '../id-map.ts';
import type { Logger } from '../log.ts';
import { Stop } from '../stop.ts';
import { Batches } from './batches.ts';
import { encodeAnswer } from './encode-answer.ts';
import { ReceivedParts } from './kept-parts.ts';
import { decode, type ReplyStream, type RpcServer } from './server.ts';
import { toFailure, toStatus } from './wire.ts';

/**
 * Its last reply must have `stats`. Sending any other with `rows` resolves once the caller has taken them.
 * The bytes of rows that it has sent are no longer its own.
 */
export type RunFragment = (fragment: Fragment, replies: ReplyStream<FragmentReply>) => Promise<void>;

const CANCELLED = new BulkheadError('CANCELLED', 'The caller cancelled the call');
const SENT = Promise.resolve();

class ServedCall implements ReplyStream<FragmentReply> {
  readonly #id: number;
  readonly #batches: Batches;
  readonly #stop = new Stop();
  /** For each reply whose rows the caller has yet to take, oldest first. */
  readonly #untaken: (() => void)[] = [];
  #isAnswered = false;

  constructor(id: number, batches: Batches) {
    this.#id = id;
    this.#batches = batches;
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  readonly send = (reply: FragmentReply): Promise<void> => {
    const awaitsCaller = reply.rows !== undefined && reply.stats === undefined;
    if (!this.#answer({ call: this.#id, reply }, awaitsCaller)) return SENT;
    this.#isAnswered = reply.stats !== undefined;
    return awaitsCaller ? new Promise((resolve) => this.#untaken.push(resolve)) : SENT;
  };

  fail(error: BulkheadError): void {
    this.#answer({ call: this.#id, failure: toFailure(error) }, false);
    this.#isAnswered = true;
  }

  noteTaken(count: number): void {
    for (const resolve of this.#untaken.splice(0, count)) resolve();
  }

  cancel(): void {
    this.#isAnswered = true;
    this.#stop.abort(CANCELLED);
    this.noteTaken(this.#untaken.length);
  }

  /** Small results pass the rows of large ones, but nothing passes its own call's. */
  #answer(answer: FragmentAnswer, isBulk: boolean): boolean {
    if (!this.#isAnswered) this.#batches.add(encodeAnswer(answer), !isBulk && this.#untaken.length === 0);
    return !this.#isAnswered;
  }
}

class ServedStream {
  readonly #stream: ServerDuplexStream<Buffer, Buffer>;
  readonly #run: RunFragment;
  readonly #log: Logger;
  readonly #batches: Batches;
  readonly #parts = new ReceivedParts((bytes) => decode(Part.decode, bytes));
  #calls = new IdMap<ServedCall>();
  /** How it is to end once it has no calls. */
  #ending: { error?: BulkheadError } | undefined;

  constructor(stream: ServerDuplexStream<Buffer, Buffer>, run: RunFragment, log: Logger) {
    this.#stream = stream;
    this.#run = run;
    this.#log = log;
    this.#batches = new Batches(stream, () => this.#calls.size === 1);
    stream.on('data', (bytes: Buffer) => this.#receive(bytes));
    stream.on('end', () => this.endWhenIdle());
    stream.once('cancelled', () => this.#cancelAll());
  }

  endWhenIdle(error?: BulkheadError): void {
    this.#ending ??= { error };
    if (this.#calls.size > 0 || !this.#stream.writable) return;
    this.#batches.flush();
    if (this.#ending.error) this.#stream.emit('error', toStatus(this.#ending.error));
    else this.#stream.end();
  }

  #receive(bytes: Buffer): void {
    if (!this.#stream.writable) return;
    try {
      const { requests } = decode(BackendService.runFragments.requestDeserialize, bytes);
      for (const request of requests) this.#follow(request);
    } catch (error) {
      this.#cancelAll();
      this.endWhenIdle(toBulkheadError(error));
    }
  }

  #follow(request: FragmentRequest): void {
    const { call: id, fragment, taken, cancel } = request;
    this.#parts.follow(request);
    if (fragment && this.#calls.get(id)) throw invalid(`Call ${id} is running already`);
    if (fragment) void this.#serve(id, fragment);
    if (taken > 0) this.#calls.get(id)?.noteTaken(taken);
    if (cancel) this.#calls.get(id)?.cancel();
  }

  async #serve(id: number, fragment: Fragment): Promise<void> {
    const call = new ServedCall(id, this.#batches);
    this.#calls.add(id, call);
    try {
      await this.#run(this.#parts.restore(fragment), call);
    } catch (thrown) {
      const error = toBulkheadError(thrown);
      if (error.code === 'INTERNAL') this.#log.error({ err: thrown, queryId: fragment.queryId }, 'a fragment failed');
      call.fail(error);
    }
    this.#calls.delete(id);
    if (this.#ending) this.endWhenIdle();
  }

  #cancelAll(): void {
    for (const call of this.#calls.values()) call.cancel();
    this.#calls = new IdMap();
  }
}

export function serveFragments(server: RpcServer, run: RunFragment): void {
  server.duplex(BackendService.runFragments.path, (stream, log) => new ServedStream(stream, run, log));
}
