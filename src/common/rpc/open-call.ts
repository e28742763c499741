import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';

/** The client's end of a streaming call, which may answer one request after another. */
export class OpenCall<Request, Reply> {
  readonly #call: ClientDuplexStream<Request, Reply>;
  #ended = false;
  #error: ServiceError | undefined;
  #wake: (() => void) | undefined;

  constructor(call: ClientDuplexStream<Request, Reply>) {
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

  get ended(): boolean {
    return this.#ended;
  }

  send(request: Request, isLast: boolean): void {
    if (isLast) this.#call.end(request);
    else this.#call.write(request);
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
