import { setMaxListeners } from 'node:events';
import type { Carriers } from '../../common/carriers/carriers.ts';
import type { Payer } from '../../common/carriers/contract.ts';
import { sumOperators, sumStats } from '../../common/fragment-stats.ts';
import type { ReplyStream } from '../../common/rpc/server.ts';
import type { Soon } from '../../common/soon.ts';
import type { Exchange, Exchange_Sender, FragmentReply, FragmentStats } from '../../generated/fragment.ts';
import type { Parcel } from '../../generated/table.ts';
import { type FragmentHandle, fragmentFunctions } from '../engine/native-fragment.ts';
import { feedExchange } from './carried-rows.ts';

/** Settles when the sender has ended, having given all its replies to `replies`. */
export type RunSender = (sender: Exchange_Sender, replies: ReplyStream<FragmentReply>) => Promise<void>;

export interface RunHelpers {
  runSender: RunSender;
  carriers: Pick<Carriers, 'offer' | 'run'>;
  payer(): Payer;
}

/** The fragment whose exchanges they feed. */
interface Receiver {
  handle: FragmentHandle;
  replies: ReplyStream<FragmentReply>;
  fail(error: unknown): void;
}

/** The senders of one fragment's exchanges. They start when this is made. */
export class Senders {
  readonly #exchanges: readonly Exchange[];
  readonly #receiver: Receiver;
  readonly #helpers: RunHelpers;
  readonly #native = fragmentFunctions();
  readonly #stop = new AbortController();
  /** The latest that each has reported. */
  readonly #stats = new Map<Exchange_Sender, FragmentStats>();
  /** For each full exchange, the senders that wait for room in it. */
  readonly #waiting: (() => void)[][] = [];
  readonly #collections: Promise<void>[] = [];

  constructor(exchanges: readonly Exchange[], receiver: Receiver, helpers: RunHelpers) {
    this.#exchanges = exchanges;
    this.#receiver = receiver;
    this.#helpers = helpers;
    setMaxListeners(0, this.#stop.signal);
    for (const [index, { senders }] of exchanges.entries()) {
      Promise.all(senders.map((sender) => this.#feed(index, sender)))
        .then(() => this.#stop.signal.aborted || this.#native.endExchange(receiver.handle, index))
        .catch(this.#fail);
    }
  }

  /** Resolves once no carrier has the fragment on their behalf. */
  get collected(): Promise<unknown> {
    return Promise.all(this.#collections);
  }

  addedTo(own: FragmentStats): FragmentStats {
    if (this.#stats.size === 0) return own;
    const sent = this.#exchanges.flatMap(({ senders }) =>
      sumOperators(senders.map((sender) => this.#stats.get(sender)?.operators ?? [])),
    );
    return { ...sumStats([own, ...this.#stats.values()]), operators: [...own.operators, ...sent] };
  }

  noteRoom(exchange: number): void {
    for (const resume of this.#waiting[exchange]?.splice(0) ?? []) resume();
  }

  stop(reason: Error): void {
    this.#stop.abort(reason);
    for (const exchange of this.#waiting.keys()) this.noteRoom(exchange);
  }

  /** Being stopped is no failure of the fragment, whose reader may still be behind. */
  readonly #fail = (error: unknown): void => {
    if (!this.#stop.signal.aborted) this.#receiver.fail(error);
  };

  async #feed(exchange: number, sender: Exchange_Sender): Promise<void> {
    const { signal } = this.#stop;
    const { handle, replies } = this.#receiver;
    let collecting: Promise<void> | undefined;
    const take = async ({ rows, ticket, written, spent, stats = spent }: FragmentReply): Promise<void> => {
      if (stats) this.#stats.set(sender, stats);
      if (signal.aborted) return;
      if (written) void replies.send({ written });
      if (ticket) collecting = this.#collect(exchange, { address: sender.address, ticket });
      if (rows && !this.#native.pushRows(handle, exchange, rows)) await this.#awaitRoom(exchange);
    };
    await this.#helpers.runSender(sender, { signal, send: (reply) => take(reply).catch(this.#fail) });
    await collecting;
  }

  #collect(exchange: number, parcel: Parcel): Promise<void> {
    const { carriers, payer } = this.#helpers;
    const order = { loan: this.#native.lendFragment(this.#receiver.handle), exchange, parcel };
    const options = { payer: payer(), signal: this.#stop.signal, answer: () => this.#awaitRoom(exchange) };
    const collecting = carriers.run(feedExchange, order, options).catch(this.#fail);
    this.#collections.push(collecting);
    return collecting;
  }

  #awaitRoom(exchange: number): Soon<void> {
    if (this.#stop.signal.aborted || !this.#native.isExchangeFull(this.#receiver.handle, exchange)) return;
    this.#waiting[exchange] ??= [];
    return new Promise((resume) => this.#waiting[exchange]?.push(resume));
  }
}
