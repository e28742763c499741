/** What passes between an event loop and its carriers: the threads that move large results and long texts for it. */
import type { Rows } from '../../generated/fragment.ts';
import type { Parcel } from '../../generated/table.ts';
import type { LogLevel } from '../log.ts';
import type { Soon } from '../soon.ts';
import type { SentError } from '../thread-calls.ts';
import type { Tls } from '../tls.ts';
import type { Standing } from '../workload/fair-queue.ts';

export interface CarrierSettings {
  clusterToken: string;
  tls: Tls | undefined;
  logName: string;
  logLevel: LogLevel;
  /** Whether its owner wants to hear of its CPU time. */
  isCharged: boolean;
}

/** The workload group that a trip is made for. */
export interface Payer {
  group: string;
  standing: Standing;
}

/** What a carrier's task can do. */
export interface Trip<Question = void, Answer = void> {
  readonly signal: AbortSignal;
  abort(reason: Error): void;
  /** Asks whoever started it, on the event loop. `bytes` are moved rather than copied, both ways. */
  ask(question: Question): Promise<Answer>;
  /** Reads another process's parcel, at the pace of `take`. A cancellation does not wait for that. */
  collect(parcel: Parcel, take: (rows: Rows) => Soon<void>): Promise<void>;
  /** For a task that delivers a parcel. It resolves once the collector has taken the rows. */
  send(rows: Rows): Promise<void>;
}

/** Runs on a carrier, which knows it by its name. */
export type Task<Order, Question, Answer, Result> = (order: Order, trip: Trip<Question, Answer>) => Promise<Result>;

export interface TripStart extends Payer {
  id: number;
  task: string;
  /** The collector's call, for a task that delivers a parcel. */
  collector: number | undefined;
}

export interface CarrierMethods {
  /** Takes a connection on which another process's carrier collects parcels. */
  accept(descriptor: number): void;
  run(start: TripStart, order: unknown): Promise<unknown>;
  cancel(id: number, reason: SentError): void;
  close(): Promise<void>;
}

export interface LoopMethods {
  /** Settles when the parcel has been delivered. */
  claim(ticket: string, collector: number): Promise<void>;
  answer(id: number, question: unknown): unknown;
  chargeCpu(group: string, micros: number): void;
}
