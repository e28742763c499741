import { setTimeout as sleep } from 'node:timers/promises';
import { BulkheadError } from '../common/errors.ts';
import type { RequestUsage, TransferOptions } from './object-store.ts';
import type { Transfer } from './transfer-pool.ts';
import type { Failure } from './transfer-protocol.ts';

export interface RetryPolicy {
  maxAttempts: number;
  /** The pause doubles from here with each attempt, up to `maxPauseMs`, and is jittered. */
  firstPauseMs: number;
  maxPauseMs: number;
  silenceMs: number;
  /** No attempt starts later than this after the first. */
  giveUpAfterMs: number;
}

/** Rides out about 4 s of refusals or 30 s of silence. With one request in ten failing, one read in 10^9 fails. */
export const DEFAULT_RETRIES: RetryPolicy = {
  maxAttempts: 9,
  firstPauseMs: 25,
  maxPauseMs: 2000,
  silenceMs: 10_000,
  giveUpAfterMs: 25_000,
};

export class RequestFailed extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.cause);
    this.failure = failure;
  }
}

/** Of an error that `retrying` gave up with. */
export const failureOf = (error: unknown): Failure | undefined =>
  error instanceof BulkheadError && error.cause instanceof RequestFailed ? error.cause.failure : undefined;

/** `action` completes "Cannot ..." in the error. */
export async function retrying<T>(
  { maxAttempts, firstPauseMs, maxPauseMs, giveUpAfterMs }: RetryPolicy,
  action: string,
  signal: AbortSignal | undefined,
  attempt: (kind: RequestUsage['kind']) => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + giveUpAfterMs;
  for (let attempts = 1; ; attempts++) {
    signal?.throwIfAborted();
    try {
      return await attempt(attempts === 1 ? 'first' : 'retry');
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof RequestFailed)) throw error;
      const { transient, maxAttempts: worth = maxAttempts } = error.failure;
      if (!transient || attempts >= Math.min(maxAttempts, worth) || performance.now() > deadline) {
        const tries = attempts > 1 ? ` (after ${attempts} attempts)` : '';
        throw new BulkheadError('STORAGE', `Cannot ${action}: ${error.message}${tries}`, { cause: error });
      }
    }
    const pauseMs = Math.min(maxPauseMs, firstPauseMs * 2 ** (attempts - 1)) * (0.5 + Math.random() / 2);
    await sleep(pauseMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }
}

/** Waits for one attempt, and meters it. `writtenBytes` count only if it succeeds. */
export async function settle<Result>(
  transfer: Transfer<Result>,
  { meter }: TransferOptions,
  kind: RequestUsage['kind'],
  writtenBytes: number,
): Promise<Result> {
  const { outcome, receivedBytes, cpuMicros } = await transfer.reply;
  meter?.({ kind, readBytes: receivedBytes, writtenBytes: 'result' in outcome ? writtenBytes : 0, cpuMicros });
  if ('failure' in outcome) throw new RequestFailed(outcome.failure);
  return outcome.result;
}
