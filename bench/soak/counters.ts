/** Rows that several writers raise at once, each by one statement that must never fail for a conflict. */
import type { AnyActor, Client } from './actor.ts';

export const CREATE_COUNTERS = [
  'CREATE TABLE counters (id INT NOT NULL, n BIGINT) PRIMARY KEY (id)',
  'CREATE TABLE sums (id INT NOT NULL, n BIGINT SUM) AGGREGATE KEY (id)',
  'INSERT INTO counters VALUES (0, 0), (1, 0)',
  'INSERT INTO sums VALUES (2, 0), (3, 0)',
];

const raise = (id: number): string =>
  id < 2 ? `UPDATE counters SET n = n + 1 WHERE id = ${id}` : `INSERT INTO sums VALUES (${id}, 1)`;

export class Counters {
  readonly #counters = [0, 1, 2, 3].map((id) => ({ id, sent: 0, acknowledged: 0 }));

  async raise(actor: AnyActor): Promise<void> {
    const counter = actor.pick(this.#counters);
    counter.sent++;
    if (await actor.attempt('Increment', (client) => client.rows(raise(counter.id)))) counter.acknowledged++;
  }

  async check({ run: { journal } }: AnyActor, client: Client, hint = ''): Promise<true> {
    const least = this.#counters.map(({ acknowledged }) => acknowledged);
    const rows = await client.rows(`SELECT ${hint} id, n FROM counters UNION ALL SELECT id, n FROM sums`);
    for (const { id, sent } of this.#counters) {
      const found = rows.filter((row) => row[0] === id).map(([, n]) => Number(n));
      if (found.length !== 1 || found.some((n) => n < (least[id] as number) || n > sent))
        journal.problem('wrong answers', `counter ${id} is [${found}], not from ${least[id]} to ${sent}`);
    }
    return true;
  }
}
