import { beforeAll, expect, test } from 'vitest';
import { useCluster } from '../load/support.ts';

const { sql, rows } = useCluster();

const TABLES = 30;
const COLUMNS = 1000;

beforeAll(async () => {
  const types = [
    'INT',
    "VARCHAR(9) DEFAULT 'NULL'",
    String.raw`DATETIME(3) COMMENT 'it''s \\ ),(\n'`,
    "TEXT DEFAULT ''",
  ];
  const columns = Array.from({ length: COLUMNS }, (_, n) => `c${n} ${types[n % types.length]}`);
  for (let table = 0; table < TABLES; table++) await sql(`CREATE TABLE t_${table} (${columns})`);
});

test('a list too long for the FE has the rows of a short one', async () => {
  const select = (where: string) => `SELECT * FROM information_schema.columns WHERE ${where} ORDER BY ordinal_position`;
  const long = select("CONCAT(table_name, '') = 't_7' AND ordinal_position <= 8");
  const short = select("table_name = 't_7' AND column_name IN ('c0', 'c1', 'c2', 'c3', 'c4', 'c5', 'c6', 'c7')");
  expect((await rows(`EXPLAIN ${long}`)).join()).toContain('information_schema.columns');
  expect(await rows(long)).toHaveLength(8);
  expect(await rows(long)).toEqual(await rows(short));
});

test('a long list can be counted', async () => {
  const count = 'SELECT COUNT(*) FROM information_schema.columns';
  const [[own]] = await rows(`${count} WHERE table_schema = 'information_schema'`);
  expect(await rows(count)).toEqual([[own + TABLES * COLUMNS]]);
});

test.each([
  "tables a WHERE $table_name LIKE 't_1_'",
  String.raw`tables a WHERE $table_name LIKE '%\\_2%' AND $table_schema IN ('d', NULL)`,
  "tables a WHERE $table_name LIKE 't#_1' ESCAPE '#' OR $table_name = 't_2'",
  "tables a LEFT JOIN information_schema.schemata s ON schema_name = table_schema WHERE $schema_name = 'd'",
  "tables a FULL JOIN information_schema.schemata s ON schema_name = table_name WHERE $schema_name = 'd'",
  "tables a JOIN information_schema.tables b ON a.table_name < b.table_name WHERE $(a.table_name) = 't_8'",
  `schemata s, (SELECT table_name FROM information_schema.tables ORDER BY 1 DESC LIMIT 12) a
   WHERE $table_name LIKE 't%'`,
])('narrowing loses no row of %s', async (from) => {
  const answer = (column: string) =>
    rows(`SELECT a.table_name FROM information_schema.${from.replace(/\$(\w+|\(.*?\))/g, column)} ORDER BY 1`);
  const whole = await answer("CONCAT($1, '')");
  expect(whole.length).toBeGreaterThan(0);
  expect(await answer('$1')).toEqual(whole);
});
