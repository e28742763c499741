import { expect, test } from 'vitest';
import { streamLoad } from '../support/stream-load.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster({ backends: [{ flags: ['--mem-limit', '2GB'] }] });
const { sql, rows } = own;

const LIMIT_BYTES = 205 * 2 ** 20;
const PLACES = Array.from({ length: 1000 }, (_, place) => place);
const summary = async (table: string) => (await rows(`SELECT COUNT(*), MAX(c0), MIN(c999) FROM ${table}`))[0];

test('10,000 rows of 1,000 INT columns are written, rewritten and sorted in 205 MB', async () => {
  await sql(`SET exec_mem_limit = ${LIMIT_BYTES}; CREATE TABLE n AS SELECT n FROM ${numbers(4)};
    CREATE TABLE wide (${PLACES.map((place) => `c${place} INT`)});
    INSERT INTO wide SELECT ${PLACES.map((place) => `n + ${place}`)} FROM n`);
  expect(await summary('wide')).toEqual([10_000, 9999, 999]);
  await sql('CREATE TABLE copy AS SELECT * FROM wide; DELETE FROM copy WHERE c0 % 1000 = 0; ADMIN COMPACT TABLE copy');
  expect(await summary('copy')).toEqual([9990, 9999, 1000]);
  expect(await rows('SELECT * FROM wide ORDER BY c5 DESC LIMIT 9899, 1')).toEqual([PLACES.map((place) => 100 + place)]);
});

test('a Stream Load of 1,000 text columns fits too', async () => {
  await sql(`CREATE TABLE texts (${PLACES.map((place) => `c${place} VARCHAR(9)`)})`);
  const lines = Array.from({ length: 3000 }, (_, row) => PLACES.map((place) => 1000 + row + place).join('\t'));
  const reply = await streamLoad(own.cluster, 'd.texts', lines.join('\n'), { exec_mem_limit: `${LIMIT_BYTES}` });
  expect(reply.Message).toBe('OK');
  expect(await summary('texts')).toEqual([3000, '3999', '1999']);
});
