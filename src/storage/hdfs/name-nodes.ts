import { LRUCache } from 'lru-cache';
import { DEFAULT_RETRIES, RequestFailed } from '../retries.ts';
import { type Attempt, Silence } from '../transfer-protocol.ts';
import { type Answer, exchange, type Method } from './exchange.ts';
import { isFailure, NO_ANSWER, STANDBY } from './failures.ts';
import type { HdfsAccess } from './protocol.ts';

export type Query = Record<string, string | number | undefined>;

/** One attempt at one path. */
export interface Call {
  access: HdfsAccess;
  path: string;
  attempt: Attempt;
  credentials: Query;
}

/** For each list of NameNodes, the place in it of the one to ask first. */
const preferred = new LRUCache<string, number>({ max: 256 });

export function urlOf(origin: string, path: string, parameters: Query): URL {
  const query = Object.entries(parameters).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return new URL(`${origin}/webhdfs/v1${path.split('/').map(encodeURIComponent).join('/')}?${query.join('&')}`);
}

/** Asks each in turn, from the one that last answered, until one is neither down nor a standby. */
export async function askActive<T>(
  { nameNodes, advice }: HdfsAccess,
  signal: AbortSignal,
  ask: (origin: string) => Promise<T>,
): Promise<T> {
  const id = nameNodes.join();
  const first = preferred.get(id) ?? 0;
  const failures: RequestFailed[] = [];
  for (let tried = 0; tried < nameNodes.length; tried++) {
    const place = (first + tried) % nameNodes.length;
    try {
      return await ask(nameNodes[place] as string);
    } catch (error) {
      // After silence this attempt's time is up, and the next must not wait for the same one.
      const movesOn = signal.aborted ? signal.reason instanceof Silence : isFailure(error, NO_ANSWER, STANDBY);
      if (movesOn) preferred.set(id, (place + 1) % nameNodes.length);
      signal.throwIfAborted();
      if (!isFailure(error, NO_ANSWER, STANDBY)) throw error;
      failures.push(error);
    }
  }
  const isLoneStandby = nameNodes.length === 1 && isFailure(failures[0], STANDBY);
  const isSilent = failures.every((failure) => isFailure(failure, NO_ANSWER));
  const remedy = isLoneStandby ? 'Name all of the NameNodes' : isSilent && advice.unreachable;
  throw new RequestFailed({
    cause: failures.map(({ message }) => message).join('; ') + (remedy ? `. ${remedy}` : ''),
    transient: failures.some(({ failure }) => failure.transient),
    // With no standby to take over, there is no failover to wait for.
    maxAttempts: isSilent ? DEFAULT_RETRIES.maxAttempts : undefined,
  });
}

export function ask({ access, path, attempt, credentials }: Call, method: Method, parameters: Query): Promise<Answer> {
  return askActive(access, attempt.signal, (origin) =>
    exchange(method, urlOf(origin, path, { ...parameters, ...credentials }), attempt.signal),
  );
}
