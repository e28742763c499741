import { BulkheadError, invalid, toBulkheadError } from '../../common/errors.ts';
import type { ReplyStream } from '../../common/rpc/server.ts';
import type { Soon } from '../../common/soon.ts';
import { Stop } from '../../common/stop.ts';
import { type Fragment, type FragmentReply, FragmentStats, type Rows } from '../../generated/fragment.ts';
import type { FragmentScans } from '../cache/fragment-scans.ts';
import {
  type FragmentEnd,
  type FragmentEvent,
  type FragmentHandle,
  type FragmentResources,
  fragmentFunctions,
  startFragment,
} from '../engine/native-fragment.ts';
import { sendRows } from './carried-rows.ts';
import { type RunHelpers, Senders } from './senders.ts';

const ENDED = new BulkheadError('CANCELLED', 'The fragment that reads these rows has ended');

/** One fragment in the engine, with the senders that feed its exchanges. It starts when it is made. */
export class FragmentRun {
  /** Resolves once the engine's threads have left the fragment, whether or not it failed. */
  readonly ended: Promise<FragmentEnd>;

  readonly #helpers: RunHelpers;
  readonly #native = fragmentFunctions();
  readonly #handle: FragmentHandle;
  readonly #replies: ReplyStream<FragmentReply>;
  readonly #senders: Senders | undefined;
  #parcel: Stop | undefined;
  /** Resolves once the carrier that sends the parcel has let go of the fragment. */
  #delivery: Promise<void> | undefined;
  #state: 'running' | 'ended' | 'closed' = 'running';
  #cancelReason: BulkheadError | undefined;
  #unacknowledged = 0;
  #isReporting = false;
  #abandon: ((reason: BulkheadError) => void) | undefined;
  #caughtUp: (() => void) | undefined;
  #settle: (end: FragmentEnd) => void = () => {};

  constructor(
    fragment: Fragment,
    resources: FragmentResources,
    helpers: RunHelpers,
    replies: ReplyStream<FragmentReply>,
  ) {
    this.#helpers = helpers;
    this.#replies = replies;
    this.ended = new Promise((resolve) => {
      this.#settle = resolve;
    });
    this.#handle = startFragment(fragment, resources, (event) => this.#onEvent(event));
    if (fragment.exchanges.length === 0) return;
    const fail = (error: unknown): void => this.cancel(toBulkheadError(error));
    this.#senders = new Senders(fragment.exchanges, { handle: this.#handle, replies, fail }, helpers);
  }

  get hasCrashed(): boolean {
    return this.#native.fragmentCrashed(this.#handle);
  }

  cancel(reason: BulkheadError): void {
    this.#abandon?.(reason);
    this.#parcel?.abort(reason);
    if (this.#cancelReason !== undefined) return;
    this.#cancelReason = reason;
    if (this.#state !== 'running') return;
    this.#native.cancelFragment(this.#handle, reason);
    this.#senders?.stop(ENDED);
  }

  withSenders(own: FragmentStats): FragmentStats {
    return this.#senders?.addedTo(own) ?? own;
  }

  /** Tells the caller what has been used so far, unless it has yet to read the last such news. */
  reportUsage(scans: Pick<FragmentScans, 'statsSoFar'>): void {
    if (this.#state !== 'running' || this.#isReporting) return;
    this.#isReporting = true;
    const spent = this.withSenders(
      FragmentStats.create({ ...scans.statsSoFar(), ...this.#native.fragmentUsage(this.#handle) }),
    );
    void this.#replies.send({ spent }).then(() => {
      this.#isReporting = false;
    });
  }

  /** Sends the last replies. If the reader is behind, it waits for it, so that what is queued stays charged. */
  finish(lastRows: Rows[], stats: FragmentStats): Soon<void> {
    if (this.#unacknowledged > 0) {
      if (this.#cancelReason) throw this.#cancelReason;
      return new Promise<void>((resolve, reject) => {
        this.#abandon = reject;
        this.#caughtUp = resolve;
      }).then(() => this.finish(lastRows, stats));
    }
    for (const rows of lastRows.slice(0, -1)) void this.#replies.send({ rows });
    void this.#replies.send({ rows: lastRows.at(-1), stats });
  }

  /** Frees the rows that the reader has not taken yet from the query's account. */
  close(): Soon<unknown> {
    this.#state = 'closed';
    this.#native.closeFragment(this.#handle);
    this.#parcel?.abort(ENDED);
    return this.#senders ? this.#senders.collected.then(() => this.#delivery) : this.#delivery;
  }

  #onEvent(event: FragmentEvent): void {
    if (event.kind === 'rows') {
      this.#unacknowledged++;
      void this.#replies.send({ rows: event.rows }).then(() => {
        this.#noteTaken();
        if (this.#state !== 'closed') this.#native.acknowledgeRows(this.#handle);
      });
    } else if (event.kind === 'parcel') {
      this.#offerParcel();
    } else if (event.kind === 'room') {
      this.#senders?.noteRoom(event.exchange);
    } else if (event.kind === 'done') {
      this.#state = 'ended';
      this.#senders?.stop(ENDED);
      // The reason that was given has more in it than the engine's copy, such as which BE was lost.
      if (event.error && !event.limitHit) event.error = this.#cancelReason ?? event.error;
      if (event.error) this.#parcel?.abort(event.error);
      this.#settle(event);
    }
  }

  #noteTaken(): void {
    if (--this.#unacknowledged === 0) this.#caughtUp?.();
  }

  #offerParcel(): void {
    const { carriers, payer } = this.#helpers;
    this.#parcel = new Stop();
    const ticket = carriers.offer(
      async (run, options) => {
        if (this.#delivery) throw invalid('The rows of a fragment can be collected only once');
        const sending = run(sendRows, this.#native.lendFragment(this.#handle), options);
        const fail = (error: unknown): void => this.cancel(toBulkheadError(error));
        this.#delivery = sending.then(() => this.#noteTaken(), fail);
        await sending;
      },
      payer,
      this.#parcel.signal,
    );
    this.#unacknowledged++;
    void this.#replies.send({ ticket });
  }
}
