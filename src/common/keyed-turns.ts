import { addAbortListener } from 'node:events';

/** Such as a table. */
interface Subject {
  id: number | string;
}

/** Lets one piece of work at a time run for each subject, in the order in which they came. */
export class KeyedTurns {
  readonly #last = new Map<Subject['id'], Promise<unknown>>();

  isTaken({ id }: Subject): boolean {
    return this.#last.has(id);
  }

  /** It queues for all its subjects at once, so two that want the same ones cannot wait for each other. */
  async take<T>(subjects: readonly Subject[], signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const ahead = Promise.all(subjects.map(({ id }) => this.#last.get(id)));
    const result = new Promise<void>((resolve, reject) => {
      const listening = signal && addAbortListener(signal, () => reject(signal.reason));
      void ahead.then(() => {
        listening?.[Symbol.dispose]();
        resolve();
      });
    }).then(work);
    const ended = Promise.allSettled([ahead, result]).then(() => {
      for (const { id } of subjects) if (this.#last.get(id) === ended) this.#last.delete(id);
    });
    for (const { id } of subjects) this.#last.set(id, ended);
    return result;
  }
}
