/** What passes between a transfer thread and the event loop, whichever kind of store a request is for. */

export interface Failure {
  cause: string;
  /** Whether trying again may succeed. */
  transient: boolean;
  /** It is worth no more attempts than this, whatever the policy allows. */
  maxAttempts?: number;
  httpStatus?: number;
  /** The store's name for it, such as NoSuchKey. */
  name?: string;
}

export interface TransferRequest {
  /** The request fails when the store has sent or taken nothing for this long. */
  silenceMs: number;
}

export interface Reply<Result = unknown> {
  outcome: { result: Result } | { failure: Failure };
  receivedBytes: number;
  cpuMicros: number;
}

/** What a request has of the thread that makes it. */
export interface Attempt {
  signal: AbortSignal;
  /** Reports that the connection is alive. */
  progress(receivedBytes: number): void;
  /** The store may be silent for this long from now on. */
  allowSilence(ms: number): void;
  /** Waits until the caller allows one more step. */
  step<T>(work: () => Promise<T>): Promise<T>;
}

/** Why an attempt's signal aborts when its caller has not cancelled it. */
export class Silence extends Error {}

export type ToWorker = { id: number; request: TransferRequest } | { id: number; order: 'abort' | 'step' };
/** Without a reply, it says that a step is done. */
export type FromWorker = { id: number; reply?: Reply };
