import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { BulkheadError } from '../../src/common/errors.ts';
import { parseScript } from '../../src/fe/sql/parse.ts';
import { Random } from '../query/differential/random.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';
import { mutateBytes } from './mutate.ts';
import { FAMILIES, sentence } from './sentences.ts';
import { Findings, HANG_MS, INTERNAL_ERROR } from './support.ts';
import { SCHEMA, wordsFor } from './vocabulary.ts';

const ROUNDS = 3;
const STATEMENTS_PER_ROUND = 300;
// These would call an address that the fuzzer made up, or wait on purpose.
const ONLY_PARSED = /s3|backend|sleep/i;

function makeStatement(random: Random): string {
  const write = (rule: string) => sentence(random, rule, wordsFor(random));
  const sql = random.oneOf(
    () => write(random.pick(FAMILIES)),
    () => write(random.pick(FAMILIES)),
    () => write('Query'),
    () => `SELECT ${write('Call')} FROM t`,
    () => `SELECT ${write('Expression')} FROM t`,
  );
  return random.chance(0.1) ? mutateBytes(random, Buffer.from(sql)).toString() : sql;
}

/** Gives a session of a new admin, with whatever earlier statements destroyed made again. */
async function freshSession(cluster: TestCluster, user: string) {
  await cluster.query(`CREATE USER ${user} DEFAULT ROLE admin; DROP DATABASE IF EXISTS d FORCE`);
  const connection = await cluster.connect({ user, infileStreamFactory: () => Readable.from([Buffer.from('1\n')]) });
  for (const sql of [...SCHEMA, 'USE d']) await connection.query(sql).catch(() => {});
  return connection;
}

test.each(SEEDS)('random statements get an answer or a clear error, seed %i', async (seed) => {
  const random = new Random(seed);
  const cluster = await startCluster({ backends: ['one'] });
  onTestFinished(() => cluster.stop());
  const findings = new Findings();
  let answered = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const connection = await freshSession(cluster, `fuzzer_${round}`);
    for (let count = 0; count < STATEMENTS_PER_ROUND; count++) {
      const sql = makeStatement(random);
      try {
        if (ONLY_PARSED.test(sql)) parseScript(sql);
        else if (await connection.query({ sql, timeout: HANG_MS, rowsAsArray: true })) answered++;
      } catch (error) {
        const isClear = error instanceof BulkheadError || (error.sqlState && error.errno !== INTERNAL_ERROR);
        if (!isClear) findings.add(error.message, sql);
      }
    }
  }
  expect(findings.report).toBe('');
  expect(answered).toBeGreaterThan((ROUNDS * STATEMENTS_PER_ROUND) / 10);
  expect(await cluster.backendRow(cluster.backends[0])).toMatchObject({ State: 'serving' });
});
