import type { MessagePort, Worker } from 'node:worker_threads';
import { BulkheadError, type ErrorCode, messageOf } from '../../common/errors.ts';
import { IdMap } from '../../common/id-map.ts';

type Methods<Side> = { [Name in keyof Side]: (...args: never[]) => unknown };

/** Cloning an error would lose its class and its code. */
interface Failure {
  isOurs: boolean;
  code: string | undefined;
  message: string;
}

type Outcome = { result: unknown } | { failure: Failure };
type Message = { id: number } & ({ name: string; args: unknown[] } | Outcome);

/** Lets two threads call each other's methods. A result's `bytes` are moved rather than copied. */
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
    this.#port.postMessage({ id, name, args } satisfies Message);
    const outcome = await new Promise<Outcome>((settle) => this.#waiting.add(id, settle));
    if ('result' in outcome) return outcome.result as Awaited<ReturnType<Theirs[Name]>>;
    const { isOurs, code, message } = outcome.failure;
    throw isOurs ? new BulkheadError(code as ErrorCode, message) : Object.assign(new Error(message), { code });
  }

  async #answer(id: number, run: () => Promise<{ bytes?: Uint8Array } | undefined>): Promise<void> {
    try {
      const result = await run();
      this.#port.postMessage({ id, result } satisfies Message, result?.bytes && [result.bytes.buffer as ArrayBuffer]);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const failure = { isOurs: error instanceof BulkheadError, code, message: messageOf(error) };
      this.#port.postMessage({ id, failure } satisfies Message);
    }
  }
}
