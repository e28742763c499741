import { addAbortListener } from 'node:events';
import type { Table } from '../catalog/table.ts';

/** Lets one piece of work at a time run for each table, in the order in which they came. */
export class TableTurns {
  readonly #last = new Map<number, Promise<unknown>>();

  isTaken(table: Table): boolean {
    return this.#last.has(table.id);
  }

  /** It queues for all its tables at once, so two that want the same ones cannot wait for each other. */
  async take<T>(tables: readonly Table[], signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const ahead = Promise.all(tables.map(({ id }) => this.#last.get(id)));
    const result = new Promise<void>((resolve, reject) => {
      const listening = signal && addAbortListener(signal, () => reject(signal.reason));
      void ahead.then(() => {
        listening?.[Symbol.dispose]();
        resolve();
      });
    }).then(work);
    const ended = Promise.allSettled([ahead, result]).then(() => {
      for (const { id } of tables) if (this.#last.get(id) === ended) this.#last.delete(id);
    });
    for (const { id } of tables) this.#last.set(id, ended);
    return result;
  }
}
