import { expect, test } from 'vitest';
import { fromDuckdbError } from '../../../src/common/duckdb-errors.ts';
import { BulkheadError, ERROR_CODES } from '../../../src/common/errors.ts';
import { SEEDS } from '../../support/seeds.ts';
import { useSharedCluster } from '../../support/shared-cluster.ts';
import { Oracle } from '../oracle.ts';
import { connectAs, queryLines, VARIANTS } from '../variants.ts';
import { makeQuery } from './queries.ts';
import { Random } from './random.ts';
import { createTable, makeTables } from './tables.ts';

const QUERIES_PER_SEED = 100;
const PLAIN = new Intl.NumberFormat('en', { useGrouping: false, maximumSignificantDigits: 21 });
const OVERFLOW = ['overflow'];

const cluster = useSharedCluster();

/** A result and a cast to text switch to exponents at different sizes, and a group of zeros may have either sign. */
function plainNumbers(line: string): string {
  return line.replace(/(?<=^| )(-0|-?[\d.]+e-?\d+)(?= |$)/g, (number) => PLAIN.format(Number(number) + 0));
}

/** The first difference is enough, and short. */
function difference(actual: string[], expected: string[], ordered: boolean): string | undefined {
  const [got, wanted] = [actual, expected].map((lines) =>
    ordered ? lines.map(plainNumbers) : lines.map(plainNumbers).sort(),
  );
  const index = [...got, undefined].findIndex((line, row) => line !== wanted[row]);
  return index < 0
    ? undefined
    : `row ${index} of ${got.length} is ${got[index]}; expected ${wanted[index]} of ${wanted.length}`;
}

test.each(SEEDS)('random queries agree with DuckDB, seed %i', { tags: 'slow' }, async (seed) => {
  const random = new Random(seed);
  const tables = makeTables(random);
  const database = `seed_${seed}`;
  const oracle = await Oracle.open(cluster, database);
  for (const table of Object.values(tables)) await createTable(oracle, table);
  const connections = await Promise.all(VARIANTS.map((variant) => connectAs(cluster, variant, database)));

  const failures: string[] = [];
  let answered = 0;
  for (let count = 0; count < QUERIES_PER_SEED; ) {
    const { sql, ordered } = makeQuery(random, tables);
    const expected = await oracle.lines(sql).catch((error) => {
      const { code } = error instanceof BulkheadError ? error : fromDuckdbError(error.message);
      return code === 'OUT_OF_RANGE' ? OVERFLOW : [`DuckDB failed: ${error.message}`];
    });
    // Random conditions are often false, and an empty result proves little.
    if (expected.length === 0 && random.chance(0.8)) continue;
    count++;
    if (expected !== OVERFLOW && expected.length > 0) answered++;
    const outcomes = await Promise.all(
      connections.map((connection) =>
        queryLines(connection, sql).catch((error) =>
          error.errno === ERROR_CODES.OUT_OF_RANGE[0] ? OVERFLOW : [error.message],
        ),
      ),
    );
    const problems = outcomes.flatMap((actual, index) => {
      const problem = difference(actual, expected, ordered);
      return problem ? [`\n  ${VARIANTS[index].name}: ${problem}`] : [];
    });
    if (problems.length > 0) failures.push(sql + problems.join(''));
  }
  await Promise.all(connections.map((connection) => connection.end()));
  oracle.close();
  expect(failures.length, failures.join('\n\n')).toBe(0);
  expect(answered).toBeGreaterThan(QUERIES_PER_SEED / 2);
});
