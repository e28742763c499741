/** Random tables, as DuckDB expressions of the row number `i`. */
import { formatExact } from '../../../src/fe/sql/typing/literals.ts';
import type { Oracle } from '../oracle.ts';
import type { Random } from './random.ts';

export type Family = 'boolean' | 'exact' | 'real' | 'string' | 'date' | 'datetime';

export interface GeneratedColumn {
  name: string;
  /** As CREATE TABLE spells it. */
  type: string;
  family: Family;
  /** Of a number: digits before the point at most, and after it. */
  digits: number;
  scale: number;
  value: string;
  /** Of a number: literals that it has, or lies between. */
  samples?: string[];
}

export interface GeneratedTable {
  name: string;
  /** The rows in each file. */
  files: number[];
  columns: GeneratedColumn[];
}

/** `draw(n)` is SQL for a number below n. */
type Shape = (draw: (bound: number) => string, random: Random) => Omit<GeneratedColumn, 'name'>;

export const WORDS = [
  '',
  'a',
  'A',
  'ab',
  'ab ',
  'abc',
  'a%c',
  'a_c',
  'é',
  '日本語',
  '😀',
  '\uFFFD',
  'twelve bytes',
  'thirteen byte',
  'a rather long string, well past inlining',
];

function among(draw: (bound: number) => string, values: string[]): string {
  return `[${values.map((value) => `'${value}'`).join(', ')}][1 + ${draw(values.length)}]`;
}

function ranged(type: string, widest: number, scale = 0): Shape {
  return (draw, random) => {
    const width = Math.min(widest, random.pick([1, 2, 7, 200, 300, 60_000, 70_000, 2 ** 32 + 5, 2 ** 45]));
    const base = random.pick([0, -Math.floor(width / 2), widest - width, -widest]);
    const digits = Math.max(1, String(Math.abs(base) + width).length - scale);
    const unit = scale === 0 ? '1' : `0.${'1'.padStart(scale, '0')}`;
    const samples = [0, 1, Math.floor(width / 2), width - 1, width].map((step) =>
      formatExact(BigInt(base + step), scale),
    );
    return {
      type,
      family: 'exact',
      digits,
      scale,
      samples,
      value: `(${base} + ${draw(width)})::DECIMAL(20,0) * ${unit}`,
    };
  };
}

function extreme(type: string, low: string, high: string, scale = 0): Shape {
  const digits = high.length - (scale > 0 ? scale + 1 : 0);
  const samples = [low, high, '0', '1', '-1', '7'];
  return (draw) => ({ type, family: 'exact', digits, scale, samples, value: among(draw, samples) });
}

function integerLimits(type: string, bits: bigint): Shape {
  return extreme(type, `${-(2n ** (bits - 1n))}`, `${2n ** (bits - 1n) - 1n}`);
}

function other(type: string, family: Family, value: (...args: Parameters<Shape>) => string, digits = 4): Shape {
  return (draw, random) => ({ type, family, digits, scale: 0, value: value(draw, random) });
}

const SHAPES: Shape[] = [
  other('BOOLEAN', 'boolean', (draw) => `${draw(3)} = 0`),
  ranged('TINYINT', 127),
  ranged('SMALLINT', 32_767),
  ranged('INT', 2 ** 31 - 1),
  ranged('INT', 1000),
  ranged('BIGINT', 2 ** 50),
  ranged('LARGEINT', 2 ** 50),
  ranged('DECIMAL(4,1)', 9999, 1),
  ranged('DECIMAL(9,2)', 10 ** 9 - 1, 2),
  ranged('DECIMAL(18,4)', 10 ** 14, 4),
  ranged('DECIMAL(30,6)', 10 ** 14, 6),
  integerLimits('TINYINT', 8n),
  integerLimits('INT', 32n),
  integerLimits('BIGINT', 64n),
  integerLimits('LARGEINT', 128n),
  extreme('DECIMAL(18,3)', `-${'9'.repeat(15)}.999`, `${'9'.repeat(15)}.999`, 3),
  extreme('DECIMAL(38,2)', `-${'9'.repeat(36)}.99`, `${'9'.repeat(36)}.99`, 2),
  // Quarters add up exactly in any order.
  other('FLOAT', 'real', (draw) => `(${draw(400)} - 200) / 4`),
  other('DOUBLE', 'real', (draw) => `(${draw(8000)} - 4000) / 4`),
  other('DOUBLE', 'real', (draw) => among(draw, ['1.7976931348623157e308', '-1e300', '5e-324', '0', '0.1', '1']), 309),
  other('VARCHAR(64)', 'string', (draw) => among(draw, WORDS)),
  other('CHAR(8)', 'string', (draw, random) => `'k' || ${draw(random.pick([1, 3, 300]))}`),
  other('STRING', 'string', (draw) => `${among(draw, WORDS)} || ${draw(10 ** 6)}`),
  other('DATE', 'date', (draw, random) => `DATE '2023-12-01' + (${draw(random.pick([3, 120, 3000]))})::INT`),
  other('DATE', 'date', (draw) => among(draw, ['0001-01-01', '1969-12-31', '1970-01-01', '2024-02-29', '9999-12-31'])),
  other('DATE', 'date', () => "DATE '2023-12-25' + (i // 100 % 4000)::INT"),
  other('DATETIME', 'datetime', (draw) => `TIMESTAMP '2023-12-30' + to_seconds(${draw(10 ** 6)})`),
  other('DATETIME(6)', 'datetime', (draw) => `TIMESTAMP '1969-01-01' + to_microseconds(${draw(10 ** 14)})`),
];

function makeColumn(shape: Shape, name: string, random: Random): GeneratedColumn {
  const draw = (bound: number, row = 'i') => `(hash(${row}, ${random.below(2 ** 30)}) % ${bound})::BIGINT`;
  const runs = random.pick(['i', 'i', 'i', 'i // 700']);
  const column = shape((bound) => draw(bound, runs), random);
  const isNull = random.pick(['false', 'false', `${draw(10)} = 0`, `${draw(10)} > 0`, 'i // 500 % 2 = 0']);
  return { ...column, name, value: `CASE WHEN ${isNull} THEN NULL ELSE ${column.value} END` };
}

/** Every table has a unique `id`, and a `k` that is the id of a row of `dim` or of none. */
function makeTable(name: string, files: number[], shapes: Shape[], random: Random): GeneratedTable {
  const integer = { type: 'INT', family: 'exact', scale: 0 } as const;
  const k = `nullif((hash(i, ${random.below(2 ** 30)}) % 50)::INT, 13)`;
  const columns = shapes.map((shape, index) => makeColumn(shape, `c${index}`, random));
  return {
    name,
    files,
    columns: [
      { ...integer, name: 'id', digits: 6, value: 'i' },
      { ...integer, name: 'k', digits: 2, value: k },
      ...columns,
    ],
  };
}

export function makeTables(random: Random): Record<'wide' | 'tall' | 'dim', GeneratedTable> {
  const some = (count: number) => random.list(count, count, () => random.pick(SHAPES));
  return {
    wide: makeTable('wide', [1, 2048, 2049, ...random.list(2, 2, () => random.between(2, 900))], SHAPES, random),
    // Its first file has more rows than one block.
    tall: makeTable('tall', [140_000, 9000, 70], some(5), random),
    dim: makeTable('dim', [25, 15], some(8), random),
  };
}

export function createTable(oracle: Oracle, { name, columns, files }: GeneratedTable) {
  let end = 0;
  const parts = files.map((rows) => {
    end += rows;
    return `rowid >= ${end - rows} AND rowid < ${end}`;
  });
  const rows = `SELECT ${columns.map((column) => column.value)} FROM range(${end}) rows(i)`;
  return oracle.createTable(name, Object.fromEntries(columns.map((column) => [column.name, column.type])), rows, parts);
}
