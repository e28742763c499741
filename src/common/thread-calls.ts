import type { MessagePort, Worker } from 'node:worker_threads';
import { BulkheadError, type ErrorCode, messageOf } from './errors.ts';
import { IdMap } from './id-map.ts';
import { PeerUnavailableError } from './rpc/wire.ts';

type Methods<Side> = { [Name in keyof Side]: (...args: never[]) => unknown };

/** Cloning an error would lose its class and its code. */
export interface SentError {
  isOurs: boolean;
  code: string | undefined;
  message: string;
  peer: string | undefined;
}

export function sendable(error: unknown): SentError {
  const { code } = error as NodeJS.ErrnoException;
  const peer = error instanceof PeerUnavailableError ? error.address : undefined;
  return { isOurs: error instanceof BulkheadError, code, message: messageOf(error), peer };
}

export function received({ isOurs, code, message, peer }: SentError): Error {
  if (peer !== undefined) return new PeerUnavailableError(peer, message);
  return isOurs ? new BulkheadError(code as ErrorCode, message) : Object.assign(new Error(message), { code });
}

function movedWith(value: unknown): ArrayBuffer[] {
  const bytes = (value as { bytes?: Uint8Array } | undefined)?.bytes;
  return bytes ? [bytes.buffer as ArrayBuffer] : [];
}

type Outcome = { result: unknown } | { failure: SentError };
type Message = { id: number } & ({ name: string; args: unknown[] } | Outcome);

/** Lets two threads call each other's methods. The `bytes` of an argument or a result are moved rather than copied. */
export class ThreadCalls<Theirs extends Methods<Theirs>> {
  readonly #port: MessagePort | Worker;
  readonly #waiting = new IdMap<(outcome: Outcome) => void>();
  #lastId = 0;

  /** Calls start in the order in which they were made. */
  constructor(port: MessagePort | Worker, ours: object) {
    this.#port = port;
    port.on('message', (message: Message) => {
      if ('name' in message)
        return void this.#answer(message.id, () => Reflect.get(ours, message.name)(...message.args));
      this.#waiting.get(message.id)?.(message);
      this.#waiting.delete(message.id);
    });
  }

  async call<Name extends keyof Theirs & string>(
    name: Name,
    ...args: Parameters<Theirs[Name]>
  ): Promise<Awaited<ReturnType<Theirs[Name]>>> {
    this.#lastId = (this.#lastId + 1) % 2 ** 30;
    const id = this.#lastId;
    this.#port.postMessage({ id, name, args } satisfies Message, args.flatMap(movedWith));
    const outcome = await new Promise<Outcome>((settle) => this.#waiting.add(id, settle));
    if ('result' in outcome) return outcome.result as Awaited<ReturnType<Theirs[Name]>>;
    throw received(outcome.failure);
  }

  async #answer(id: number, run: () => unknown): Promise<void> {
    try {
      const result = await run();
      this.#port.postMessage({ id, result } satisfies Message, movedWith(result));
    } catch (error) {
      this.#port.postMessage({ id, failure: sendable(error) } satisfies Message);
    }
  }
}
