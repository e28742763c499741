/** A model of the table that is written during the run: what each batch of rows may look like at each moment. */
import type { Journal } from './journal.ts';

export const LEDGER_COLUMNS = 'batch, n, cents, note';
export const CREATE_LEDGER =
  'CREATE TABLE bench.ledger (batch INT, n INT, cents BIGINT, note STRING) DUPLICATE KEY (batch)';
export const BATCH_SIZES = [1, 40, 40, 500, 500, 6000];
/** The rows that a batch loses when it is trimmed. */
export const TRIMMED = 'n % 3 = 1';

export type Row = [batch: number, n: number, cents: number, note: string];
export type State = 'absent' | 'whole' | 'trimmed';

/** Rows, and a digest of their values. */
type Summary = [rows: number, digest: string];

export function rowsOfBatch(batch: number, size: number): Row[] {
  return Array.from({ length: size }, (_, n) => [batch, n, (batch * 31 + n * 7919) % 100_003, `note ${batch + n}`]);
}

/** The same rows, from the table `numbers`. */
export function selectBatch(batch: number, size: number): string {
  return `SELECT ${batch}, n, (${batch} * 31 + n * 7919) % 100003, CONCAT('note ', ${batch} + n)
    FROM numbers WHERE n < ${size}`;
}

export function selectSummaries(hint: string): string {
  return `SELECT ${hint} batch, COUNT(*), COUNT(DISTINCT n), SUM(cents * (n + 1)), MAX(note) FROM ledger GROUP BY batch`;
}

function summarize(rows: Row[]): Summary {
  const sum = rows.reduce((total, [, n, cents]) => total + cents * (n + 1), 0);
  const lastNote = rows
    .map(([, , , note]) => note)
    .sort()
    .at(-1);
  return [rows.length, `${rows.length},${sum},${lastNote}`];
}

const ABSENT: Summary = [0, ''];

export class Ledger {
  /** A batch may be in two states while a statement that changes it has not been answered. */
  readonly #batches = new Map<number, { summaries: Record<State, Summary>; states: State[] }>();
  /** For each running query, all that each batch may have been since it began. */
  readonly #watches = new Set<Map<number, Summary[]>>();
  #nextBatch = 0;

  /** The batches that are surely in one of these states, oldest first. */
  settled(...wanted: State[]): number[] {
    return [...this.#batches]
      .filter(([, { states }]) => states.length === 1 && wanted.includes(states[0] as State))
      .map(([batch]) => batch);
  }

  async add(size: number, load: (batch: number, rows: Row[]) => Promise<void>): Promise<void> {
    const batch = this.#nextBatch++;
    const rows = rowsOfBatch(batch, size);
    const trimmed = summarize(rows.filter(([, n]) => n % 3 !== 1));
    this.#batches.set(batch, { summaries: { absent: ABSENT, whole: summarize(rows), trimmed }, states: ['absent'] });
    await this.change([batch], 'whole', () => load(batch, rows));
  }

  /** `work` resolves once the cluster has acknowledged the change. */
  async change(batches: number[], state: State, work: () => Promise<void>): Promise<void> {
    const changing = [...this.#batches].filter(([batch]) => batches.includes(batch));
    for (const [batch, { summaries, states }] of changing) {
      states.push(state);
      for (const watch of this.#watches) watch.set(batch, [...(watch.get(batch) ?? [ABSENT]), summaries[state]]);
    }
    await work();
    for (const [batch, entry] of changing) {
      entry.states = [state];
      if (state === 'absent') this.#batches.delete(batch);
    }
  }

  /** `query` gives the rows of `selectSummaries`. Each batch must be as it was at some moment while that ran. */
  async check(journal: Journal, query: () => Promise<unknown[][]>): Promise<true> {
    const watch = new Map(
      [...this.#batches].map(([batch, { summaries, states }]) => [batch, states.map((state) => summaries[state])]),
    );
    this.#watches.add(watch);
    const rows = await query().finally(() => this.#watches.delete(watch));
    const found = new Map(rows.map(([batch, count, ...digest]) => [batch, [count, digest.join()] as Summary]));
    if (found.size < rows.length) journal.problem('wrong answers', 'a group came twice');
    for (const batch of new Set([...watch.keys(), ...found.keys()])) {
      const [count, digest] = found.get(batch) ?? ABSENT;
      const allowed = watch.get(batch as number) ?? [ABSENT];
      if (allowed.some((summary) => summary[0] === count && summary[1] === digest)) continue;
      const detail = `batch ${batch} is ${JSON.stringify([count, digest])}, not one of ${JSON.stringify(allowed)}`;
      const counts = allowed.map(([expected]) => expected);
      if (count < Math.min(...counts)) journal.problem('lost rows', detail, Math.min(...counts) - count);
      else if (count > Math.max(...counts)) journal.problem('doubled rows', detail, count - Math.max(...counts));
      else journal.problem('wrong answers', detail);
    }
    return true;
  }
}
