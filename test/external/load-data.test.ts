/** LOAD DATA LOCAL from MariaDB's own client, with MariaDB's server as the judge of what a file means. */
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { startMariadb } from '../support/mariadb-server.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;
let judge: Awaited<ReturnType<typeof startMariadb>>;

beforeAll(async () => {
  [cluster, judge] = await Promise.all([startCluster(), startMariadb()]);
  for (const server of [cluster, judge.connection]) {
    await server.query('CREATE DATABASE d CHARACTER SET utf8mb4');
    await server.query("CREATE TABLE d.t (id INT, a TEXT, b VARCHAR(50) DEFAULT 'none')");
  }
});
afterAll(() => Promise.all([cluster.stop(), judge.stop()]));

/** Gives the table's rows, with their texts in hexadecimal. */
async function load(server: 'ours' | 'theirs', contents: string | Buffer, clauses = ''): Promise<string> {
  const file = join(cluster.folder, 'rows.txt');
  await writeFile(file, contents);
  const address =
    server === 'ours'
      ? ['-h127.0.0.1', `-P${cluster.frontend.queryPort}`, `-p${ROOT_PASSWORD}`]
      : [`--socket=${judge.connection.config.socketPath}`];
  const sql = `TRUNCATE TABLE t; LOAD DATA LOCAL INFILE '${file}' INTO TABLE t ${clauses};
    SELECT id, HEX(a), HEX(b) FROM t ORDER BY id`;
  return (await promisify(execFile)('mariadb', ['--no-defaults', ...address, '-uroot', '-N', 'd', '-e', sql])).stdout;
}

const CSV = `FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`;

test.each([
  ['1\ta\\tb\\\tc\t\\N\n2\tline\\\nnext\\n\\0\\Z\\\\\tNULL\n3\t"é"\tx\\N\n4\t\t\\x', ''],
  ['id,a,b\n1,"a,""b""\nc",NULL\n2,"NULL","\\N"\n3,a"b,"c"d"\n4,"\\"",""\n5, "a" ,b \n', `${CSV} IGNORE 1 LINES`],
  ['1,"c:\\new",\\N\r\n2,NULL,"x\r\ny"\r\n', `${CSV} ESCAPED BY '' LINES TERMINATED BY '\\r\\n'`],
  ['1,"a""b",c\n', `${CSV} ESCAPED BY '"'`],
  [
    'no\nxx>>1||a|b||c;;skipped>>2||#||||#N;;',
    "FIELDS ESCAPED BY '#' TERMINATED BY '||' LINES STARTING BY '>>' TERMINATED BY ';;'",
  ],
  ['x\x0120\x01y\x01low\n', 'FIELDS TERMINATED BY 0x01 (@skip, @n, @skip, @a) SET id = @n * 2, a = UPPER(@a)'],
  ['a\n\nb\n', '(@a) SET a = @a, id = ASCII(@a)'],
])('%j %s loads as in MariaDB', async (contents, clauses) => {
  const wanted = await load('theirs', contents, clauses);
  expect(wanted).not.toBe('');
  expect(await load('ours', contents, clauses)).toBe(wanted);
});

test('a file as Windows saves it, or compressed, gives the rows of a clean one', async () => {
  const clean = await load('ours', '1,a,"b"\n2,c,d\n', CSV);
  expect(await load('ours', '\uFEFF1,a,"b"\r\n2,c,d\r\n\r\n', CSV)).toBe(clean);
  expect(await load('ours', gzipSync('1,a,"b"\n2,c,d'), CSV)).toBe(clean);
  expect(await load('ours', '1,a,b\nx,y,z\n2,c,d', `${CSV} PROPERTIES ('max_filter_ratio' = '0.5')`)).toBe(clean);
  expect(await load('ours', '')).toBe('');
});

test.each([
  ['1,a,b\n', '', 'line 1: expected 3 fields'],
  ['1\ta\tb\nx\ta\tb\n', '', 'line 2'],
  ['1,"a,b\n', CSV, 'never closed'],
  ['1\ta\tb\r2\ta\tb\r', '', 'LINES TERMINATED BY'],
  ['1\n', '(nope)', "Unknown column 'nope'"],
  ['1\n', "FIELDS TERMINATED BY ''", 'fixed widths'],
  ['1\n', 'CHARACTER SET latin1', 'UTF-8'],
])('%j %s is refused', (contents, clauses, message) =>
  expect(load('ours', contents, clauses)).rejects.toThrow(message),
);

test("it reads no file of the server's, and none of a client that does not allow it", async () => {
  await expect(cluster.query("LOAD DATA INFILE 'rows.txt' INTO TABLE d.t")).rejects.toThrow('without LOCAL');
  const client = await cluster.connect({ flags: ['-LOCAL_FILES'] });
  await expect(client.query("LOAD DATA LOCAL INFILE 'rows.txt' INTO TABLE d.t")).rejects.toThrow('allows local files');
});

test('a long file streams, and one that fails, is cut off or is rolled back leaves nothing', async () => {
  const sql = `LOAD DATA LOCAL INFILE 'f' INTO TABLE d.t ${CSV}`;
  const piece = Buffer.from('7,"a\n""b""",c\\,d\n'.repeat(4001));
  const send = (first: string) => ({
    sql,
    infileStreamFactory: () => Readable.from([Buffer.from(first), ...Array(100).fill(piece)]),
  });
  const client = await cluster.connect({ rowsAsArray: true });
  const groups = async () => (await client.query('SELECT a, b, COUNT(*) FROM d.t GROUP BY a, b'))[0];
  await client.query('TRUNCATE TABLE d.t');
  await expect(client.query(send('PK\x03\x04'))).rejects.toThrow('zip archive');
  await client.query('BEGIN');
  await client.query(send('\n'));
  expect(await groups()).toEqual([['a\n"b"', 'c,d', 400_100]]);
  await client.query('ROLLBACK');

  const [leaver, stream] = [await cluster.connect(), new PassThrough()];
  const asked = new Promise((resolve) => {
    leaver.query({ sql, infileStreamFactory: () => stream.once('resume', resolve) }).catch(() => {});
  });
  await asked;
  await new Promise((resolve) => stream.write(piece, resolve));
  leaver.destroy();
  const loads = "SELECT id FROM information_schema.processlist WHERE info LIKE 'LOAD%'";
  await waitFor('the load to end', async () => (await cluster.query(loads)).length === 0);
  expect(await groups()).toEqual([]);
});
