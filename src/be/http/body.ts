import { finished, type Readable } from 'node:stream';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { MAX_STREAM_LOAD_BYTES, STREAM_LOAD_IDLE_MS } from '../../common/limits.ts';
import type { Reception } from '../../common/load-replies.ts';
import { joinedAlone, release } from '../../common/release.ts';
import type { StreamLoadHttpRequest } from '../../common/stream-load-route.ts';

/** A client that has its whole body ready has sent it by then. */
const SMALL_BODY_MS = 100;

export interface Piece {
  /** They have their memory to themselves. The last piece may be empty. */
  bytes: Uint8Array;
  isLast: boolean;
}

export const bodyIsGone = (): BulkheadError =>
  new BulkheadError('CANCELLED', 'The body of the load is no longer on this backend');

function tooLarge(): BulkheadError {
  return new BulkheadError(
    'LIMIT_EXCEEDED',
    `A Stream Load takes at most ${MAX_STREAM_LOAD_BYTES} bytes; use Broker Load`,
  );
}

/** A Stream Load's body, on the thread that has its socket. Between reads it stays with the client. */
export class Body implements Reception {
  readonly startMs = Date.now();
  bytes = 0;
  readMs = 0;
  readonly #request: StreamLoadHttpRequest;
  #stream: Readable | undefined;
  #chunks: Buffer[] = [];
  #reader: { untilBytes: number; idleTimer: NodeJS.Timeout; wake(): void } | undefined;
  #hasEnded = false;
  #failure: BulkheadError | undefined;

  constructor(request: StreamLoadHttpRequest) {
    this.#request = request;
  }

  /** At least so many bytes, or all that are left. A body that is cut short throws. */
  async read(leastBytes: number): Promise<Piece> {
    await this.#gather(leastBytes);
    const bytes = joinedAlone(this.#chunks);
    release(this.#chunks.splice(0));
    return { bytes, isLast: this.#hasEnded };
  }

  /** A copy of the whole body, if it is small and comes soon. Either way, `read` still gives all of it. */
  async peekIfSmall(maxBytes: number): Promise<Piece | undefined> {
    // This thread may itself have waited for a core, so it looks at its sockets once more.
    const late = setTimeout(() => setImmediate(giveUp), SMALL_BODY_MS);
    const gathering = this.#gather(maxBytes + 1);
    const giveUp = this.#reader?.wake ?? (() => {});
    await gathering.finally(() => clearTimeout(late));
    return this.#hasEnded && this.bytes <= maxBytes ? { bytes: joinedAlone(this.#chunks), isLast: true } : undefined;
  }

  /** Whoever still reads it then fails, since the end of a discarded body must not pass for the end of a whole one. */
  close(): void {
    this.#stream?.off('data', this.#take);
    this.#chunks = [];
    this.#fail(bodyIsGone());
  }

  async #gather(leastBytes: number): Promise<void> {
    if (this.#reader) throw new BulkheadError('INTERNAL', 'The body of the load is being read already');
    if (!this.#hasEnded && !this.#failure) {
      this.#stream ??= this.#accept();
      const [stream, startMs] = [this.#stream, performance.now()];
      const stalled = (): void => void stream.destroy(new BulkheadError('TIMEOUT', 'The client stopped sending'));
      const idleTimer = setTimeout(stalled, STREAM_LOAD_IDLE_MS).unref();
      await new Promise<void>((wake) => {
        this.#reader = { untilBytes: this.bytes + leastBytes, idleTimer, wake };
        stream.resume();
      });
      this.#reader = undefined;
      clearTimeout(idleTimer);
      this.readMs += performance.now() - startMs;
    }
    if (this.#failure) throw this.#failure;
  }

  #accept(): Readable {
    if (Number(this.#request.headers['content-length']) > MAX_STREAM_LOAD_BYTES) throw tooLarge();
    const stream = this.#request.acceptBody().on('data', this.#take);
    finished(stream, (error) => {
      if (error) this.#fail(new BulkheadError('CANCELLED', `The request body was cut short: ${messageOf(error)}`));
      this.#hasEnded = true;
      this.#reader?.wake();
    });
    return stream;
  }

  readonly #take = (chunk: Buffer): void => {
    this.#chunks.push(chunk);
    this.bytes += chunk.length;
    if (this.bytes > MAX_STREAM_LOAD_BYTES) this.#fail(tooLarge());
    this.#reader?.idleTimer.refresh();
    if (this.#reader && this.bytes < this.#reader.untilBytes && !this.#failure) return;
    this.#stream?.pause();
    this.#reader?.wake();
  };

  #fail(error: BulkheadError): void {
    this.#failure ??= error;
    this.#reader?.wake();
  }
}
