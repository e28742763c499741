import type { ClientReadableStream, ServiceError } from '@grpc/grpc-js';

/** The client's end of a call with a stream of replies. */
export class OpenCall<Reply> {
  readonly #call: ClientReadableStream<Reply>;
  #ended = false;
  #error: ServiceError | undefined;
  #wake: (() => void) | undefined;

  constructor(call: ClientReadableStream<Reply>) {
    this.#call = call;
    call.on('readable', () => this.#wake?.());
    call.on('error', (error: ServiceError) => {
      this.#error = error;
    });
    call.on('status', () => {
      this.#ended = true;
      this.#wake?.();
    });
  }

  /** Undefined once the call has ended well. If it failed, this throws after the replies that came before. */
  async next(): Promise<Reply | undefined> {
    for (;;) {
      const reply: Reply | null = this.#call.read();
      if (reply !== null) return reply;
      if (this.#error) throw this.#error;
      if (this.#ended) return undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  readonly cancel = (): void => {
    if (!this.#ended) this.#call.cancel();
  };
}
