/**
 * Random loads into key tables, beside a model that applies their rows one at a time. Some wait in a transaction while
 * others commit, so their commit has to repair them.
 */
import { expect, test } from 'vitest';
import { seededRandom } from '../../bench/support/random.ts';
import { SEEDS } from '../support/seeds.ts';
import { streamLoad } from '../support/stream-load.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster();

type Row = Record<string, number | null>;
interface Write {
  rows: Row[];
  isPartial: boolean;
  hasCondition: boolean;
}

const VALUES = ['seq', 'a', 'b'];
const DEFAULTS: Row = { seq: null, a: null, b: 7 };
const MARKER = '__DORIS_DELETE_SIGN__';
const COLUMNS = '(k INT, seq INT, a INT, b INT DEFAULT 7)';
const TABLES = {
  unique: `${COLUMNS} UNIQUE KEY (k)`,
  sequence: `${COLUMNS} UNIQUE KEY (k) PROPERTIES ("function_column.sequence_col" = "seq")`,
  aggregate: '(k INT, seq INT REPLACE, a INT SUM, b INT REPLACE_IF_NOT_NULL DEFAULT 7) AGGREGATE KEY (k)',
};
type Kind = keyof typeof TABLES;

class Model {
  readonly rows = new Map<number | null, Row>();
  readonly #kind: Kind;

  constructor(kind: Kind) {
    this.#kind = kind;
  }

  apply(write: Write): void {
    for (const row of write.rows) this.rows.set(row.k ?? null, this.#merged(this.rows.get(row.k ?? null), row, write));
  }

  get visible(): unknown[][] {
    return [...this.rows.values()]
      .filter((row) => !row[MARKER])
      .map((row) => [row.k, ...VALUES.map((name) => row[name])])
      .sort(([left], [right]) => (left ?? -1) - (right ?? -1));
  }

  #merged(old: Row | undefined, row: Row, { isPartial, hasCondition }: Write): Row {
    const whole = { ...DEFAULTS, ...row };
    if (!old) return whole;
    if (this.#kind === 'aggregate') {
      return { ...whole, a: whole.a === null ? old.a : whole.a + (old.a ?? 0), b: whole.b ?? old.b };
    }
    const hasSequence = this.#kind === 'sequence';
    const competes = (hasSequence || (hasCondition && !row[MARKER] && !old[MARKER])) && (!isPartial || 'seq' in row);
    if (competes && (whole.seq ?? -1) < (old.seq ?? -1)) return old;
    const inherited = isPartial && (old[MARKER] ? hasSequence && { seq: old.seq } : old);
    return { ...DEFAULTS, ...inherited, [MARKER]: 0, ...row };
  }
}

async function load({ rows, isPartial, hasCondition }: Write): Promise<void> {
  const { Message } = await streamLoad(own.cluster, 'd.t', JSON.stringify(rows), {
    format: 'json',
    strip_outer_array: 'true',
    unique_key_update_mode: isPartial ? 'UPDATE_FLEXIBLE_COLUMNS' : 'UPSERT',
    ...(hasCondition && { merge_condition: 'seq' }),
  });
  expect(Message).toBe('OK');
}

function insertOf({ rows, isPartial }: Write): string {
  const values = rows.map((row) => `(${Object.values(row).map(String)})`);
  return `SET enable_unique_key_partial_update = ${isPartial}; INSERT INTO t (${Object.keys(rows[0])}) VALUES ${values}`;
}

test.each(SEEDS.flatMap((seed) => (Object.keys(TABLES) as Kind[]).map((kind) => ({ seed, kind }))))(
  'loads give the rows of the model: $kind, seed $seed',
  async ({ seed, kind }) => {
    const random = seededRandom(seed);
    const below = (count: number): number => Math.floor(random() * count);
    const draw = (step: number, form: 'insert' | 'load'): Write => {
      const [isPartial, hasMarkers] = [0, 0].map(() => kind !== 'aggregate' && below(2) === 0);
      const someColumns = (): string[] => VALUES.filter(() => !isPartial || below(2) === 0);
      const listed = someColumns();
      const rows = Array.from({ length: 1 + below(8) }, (): Row => {
        const names = form === 'insert' ? listed : someColumns();
        const values = names.map((name) => [name, below(8) === 0 ? null : below(6) + (step >> 3)]);
        const marker = hasMarkers && { [MARKER]: Number(below(3) === 0) };
        return { k: below(12) || null, ...Object.fromEntries(values), ...marker };
      });
      return { rows, isPartial, hasCondition: form === 'load' && kind === 'unique' && below(2) === 0 };
    };
    await own.sql(`CREATE OR REPLACE TABLE t ${TABLES[kind]}`);
    const other = await own.cluster.connect({ database: 'd', multipleStatements: true });
    await other.query('SET autocommit = 0');
    const model = new Model(kind);
    const waiting: Write[] = [];
    const history: string[] = [];

    for (let step = 0; step < 80; step++) {
      const choice = below(12);
      if (choice < 4) {
        const write = draw(step, 'load');
        history.push(JSON.stringify(write));
        model.apply(write);
        await load(write);
      } else if (choice < 8) {
        waiting.push(draw(step, 'insert'));
        history.push(insertOf(waiting.at(-1)));
        await other.query(history.at(-1));
      } else if (choice < 10) {
        history.push('COMMIT');
        await other.query('COMMIT');
        for (const write of waiting.splice(0)) model.apply(write);
      } else {
        // A row that has lost by its sequence stays lost when DELETE takes the winner, which the model does not know.
        const key = choice === 10 && kind !== 'sequence' ? 1 + below(11) : undefined;
        history.push(key ? `DELETE FROM t WHERE k = ${key}` : 'ADMIN COMPACT TABLE t');
        await own.sql(history.at(-1));
        if (key) model.rows.delete(key);
      }
      expect(await own.rows('SELECT * FROM t ORDER BY k'), history.slice(-8).join('\n')).toEqual(model.visible);
    }
    await other.end();
  },
);

test('loads that race lose no part of a sum, while compaction runs', async () => {
  await own.sql('CREATE TABLE totals (k INT, n BIGINT SUM) AGGREGATE KEY (k)');
  const add = async (select: string, times: number): Promise<void> => {
    const connection = await own.cluster.connect({ database: 'd' });
    for (let time = 0; time < times; time++) await connection.query(select);
  };
  await Promise.all([
    add(`INSERT INTO totals SELECT n + m, 1 FROM ${numbers(5)}, (VALUES (0), (100000)) AS halves (m)`, 2),
    ...[1, 2, 3].map(() => add(`INSERT INTO totals SELECT n, 1 FROM ${numbers(1)}`, 10)),
    add('ADMIN COMPACT TABLE totals', 5),
  ]);
  expect(await own.rows('SELECT n, COUNT(*) FROM totals GROUP BY n ORDER BY n')).toEqual([
    [2, 199_990],
    [32, 10],
  ]);
});

test('a transaction that has read gets a conflict if another wrote its key, and only then', async () => {
  await own.sql('CREATE TABLE seen (k INT, v INT) PRIMARY KEY (k); INSERT INTO seen VALUES (1, 1), (9, 1)');
  const other = await own.cluster.connect({ database: 'd', multipleStatements: true });
  const race = async (ownKey: number, statement: string): Promise<unknown> => {
    await other.query(`BEGIN; SELECT * FROM seen; INSERT INTO seen VALUES (${ownKey}, 2)`);
    await own.sql(statement);
    return other.query('COMMIT');
  };
  await expect(race(1, 'INSERT INTO seen VALUES (1, 3)')).rejects.toMatchObject({ errno: 1213 });
  await expect(race(5, 'INSERT INTO seen VALUES (5, 3)')).rejects.toMatchObject({ errno: 1213 });
  await race(6, 'INSERT INTO seen VALUES (4, 3), (7, 3)');
  await race(9, 'ADMIN COMPACT TABLE seen');
  expect((await own.rows('SELECT * FROM seen ORDER BY k')).join(' ')).toBe('1,3 4,3 5,3 6,2 7,3 9,2');
});

test('keys that do not fit in memory are merged from disk', { tags: ['slow'] }, async () => {
  await own.sql(`CREATE TABLE wide (k TEXT, n BIGINT SUM) AGGREGATE KEY (k);
    CREATE TABLE last (k TEXT, n BIGINT) PRIMARY KEY (k);
    CREATE WORKLOAD GROUP tight PROPERTIES ('big_query_mem_limit' = '${96 << 20}')`);
  const tight = await own.cluster.connect({ database: 'd' });
  await tight.query("SET workload_group = 'tight'");
  const keys = `SELECT CONCAT(n, REPEAT('x', 120)), 1 FROM ${numbers(6)}`;
  for (const table of ['wide', 'wide', 'last', 'last']) await tight.query(`INSERT INTO ${table} ${keys}`);
  const counts = await own.rows(
    'SELECT COUNT(*), MIN(n) FROM wide UNION ALL SELECT COUNT(*), MIN(n) FROM last ORDER BY 2',
  );
  expect(counts).toEqual([
    [1_000_000, 1],
    [1_000_000, 2],
  ]);
});
