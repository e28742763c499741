/** The caller's end of Backend.RunFragments. */
import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';
import {
  type FragmentAnswer,
  type FragmentAnswers,
  type FragmentRequest,
  FragmentRequests,
  Part,
} from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import { BulkheadError } from '../errors.ts';
import { IdMap } from '../id-map.ts';
import { MAX_RPC_MESSAGE_BYTES } from '../limits.ts';
import { Batches, encoded, roomIn } from './batches.ts';
import { SentParts } from './kept-parts.ts';
import { fromFailure, fromStatus, PeerUnavailableError } from './wire.ts';

type Step = IteratorResult<FragmentReply, undefined>;

const DONE: Step = { done: true, value: undefined };
const BLANK: FragmentRequest = { call: 0, fragment: undefined, taken: 0, cancel: false, forget: false, keep: [] };

/** Carries any number of fragments at once to one BE, for one workload group. */
export class FragmentStream {
  /** Cleared by whoever looks for streams that are no longer used. */
  wasUsed = true;
  readonly #stream: ClientDuplexStream<Buffer, FragmentAnswers>;
  readonly #batches: Batches;
  readonly #parts = new SentParts((part) => encoded(Part, part));
  #calls = new IdMap<FragmentCall>();
  #lastId = 0;
  #state: 'open' | 'closing' | 'ended' = 'open';

  constructor(stream: ClientDuplexStream<Buffer, FragmentAnswers>, address: string) {
    this.#stream = stream;
    this.#batches = new Batches(stream, () => this.isIdle);
    const receive = ({ answers }: FragmentAnswers): void => {
      for (const answer of answers) this.#receive(answer, address);
    };
    const end = (error: BulkheadError): void => {
      this.#state = 'ended';
      // The status can overtake the last messages.
      while (stream.read() !== null);
      for (const call of this.#calls.values()) call.fail(error);
      this.#calls = new IdMap();
    };
    stream.on('data', receive);
    stream.on('error', (error: ServiceError) => end(fromStatus(error, address)));
    stream.on('status', () => end(new PeerUnavailableError(address, `No answer from ${address}: it ended the call`)));
  }

  get isOpen(): boolean {
    return this.#state === 'open';
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  /** Any of the signals cancels it, and its reader then gets that signal's reason. */
  start(fragment: Fragment, signals: readonly AbortSignal[]): FragmentCall {
    for (const signal of signals) signal.throwIfAborted();
    this.wasUsed = true;
    this.#lastId = (this.#lastId % 0xffff_ffff) + 1;
    const id = this.#lastId;
    try {
      const { forget, keep, fragment: abridged } = this.#parts.abridge(fragment);
      this.#send({ call: id, fragment: abridged, taken: 0, cancel: false, forget, keep });
    } catch (error) {
      this.#parts.forget();
      throw error;
    }
    const call = new FragmentCall(this, id, signals);
    this.#calls.add(id, call);
    return call;
  }

  /** Takes effect once running calls have ended. */
  close(): void {
    if (this.#state === 'open') this.#state = 'closing';
    if (this.#state === 'closing' && this.isIdle) this.#stream.cancel();
  }

  noteTaken(id: number): void {
    if (this.#calls.get(id)) this.#send({ ...BLANK, call: id, taken: 1 });
  }

  cancel(id: number): void {
    if (!this.#calls.get(id)) return;
    this.#send({ ...BLANK, call: id, cancel: true });
    this.#remove(id);
  }

  #send(request: FragmentRequest): void {
    const bytes = encoded(FragmentRequests, { requests: [request] });
    if (bytes.length > roomIn(MAX_RPC_MESSAGE_BYTES)) {
      throw new BulkheadError('LIMIT_EXCEEDED', `The plan takes ${bytes.length} bytes, which is too many to send`);
    }
    this.#batches.add([bytes]);
  }

  #receive({ call: id, reply, failure }: FragmentAnswer, address: string): void {
    const call = this.#calls.get(id);
    if (!call) return;
    if (failure || reply?.stats) this.#remove(id);
    if (reply) call.receive(reply);
    if (failure) call.fail(fromFailure(failure, address));
  }

  #remove(id: number): void {
    this.#calls.delete(id);
    if (this.#state === 'closing') this.close();
  }
}

/** One fragment's replies. Reading slowly slows the BE, and leaving a loop over them early cancels the fragment. */
export class FragmentCall implements AsyncIterableIterator<FragmentReply> {
  readonly #stream: FragmentStream;
  readonly #id: number;
  readonly #signals: readonly AbortSignal[];
  #unread: FragmentReply[] = [];
  #reader: { resolve(step: Step): void; reject(error: unknown): void } | undefined;
  #hasEnded = false;
  #failure: unknown;

  constructor(stream: FragmentStream, id: number, signals: readonly AbortSignal[]) {
    this.#stream = stream;
    this.#id = id;
    this.#signals = signals;
    for (const signal of signals) signal.addEventListener('abort', this.#abort);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  /** If the fragment failed, this rejects after the replies that came before, bar their rows. */
  next(): Promise<Step> {
    return new Promise((resolve, reject) => {
      this.#reader = { resolve, reject };
      this.#serveReader();
    });
  }

  return(): Promise<Step> {
    this.cancel();
    return Promise.resolve(DONE);
  }

  /** It does nothing to a fragment that has ended. */
  cancel(reason?: unknown): void {
    this.#stream.cancel(this.#id);
    this.#unread.length = 0;
    this.fail(reason);
  }

  receive(reply: FragmentReply): void {
    // A reader that has stalled wants only the latest figures.
    if (reply.spent && this.#unread.at(-1)?.spent) this.#unread.pop();
    this.#unread.push(reply);
    if (reply.stats) this.fail(undefined);
    else this.#serveReader();
  }

  /** With no error, it ends well. */
  fail(error: unknown): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#failure = error;
    // No group's memory covers them any longer, and a reader that has stalled may never take them.
    if (error) this.#unread = this.#unread.filter(({ rows, ticket }) => !rows && !ticket);
    for (const signal of this.#signals) signal.removeEventListener('abort', this.#abort);
    this.#serveReader();
  }

  readonly #abort = (): void => this.cancel(this.#signals.find(({ aborted }) => aborted)?.reason);

  #serveReader(): void {
    const reader = this.#reader;
    if (!reader || (this.#unread.length === 0 && !this.#hasEnded)) return;
    this.#reader = undefined;
    const reply = this.#unread.shift();
    if (reply?.rows && !reply.stats) this.#stream.noteTaken(this.#id);
    if (reply) reader.resolve({ done: false, value: reply });
    else if (this.#failure) reader.reject(this.#failure);
    else reader.resolve(DONE);
  }
}
