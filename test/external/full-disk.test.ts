/** A BE whose data folder is a small tmpfs. Mounting one needs root. */
import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parquetOf } from '../cache/helpers.ts';
import { numbers } from '../load/support.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { streamLoad } from '../support/stream-load.ts';

const DISK_BYTES = 4 * 2 ** 20;
const FULL = "The disk of the backend's --data-dir is full, so it cannot hold";

describe.runIf(process.getuid?.() === 0)('a full disk', () => {
  let folder: string;
  let cluster: TestCluster;
  const disk = () => join(folder, 'be-1');

  beforeAll(async () => {
    folder = await mkdtemp(join(tmpdir(), 'bulkhead-disk-'));
    await mkdir(disk());
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', disk()]);
    cluster = await startCluster({ folder });
    await cluster.query(`CREATE DATABASE d; USE d; CREATE TABLE t AS SELECT n FROM ${numbers(3)}`);
  });

  afterAll(async () => {
    await cluster?.stop();
    execFileSync('umount', [disk()]);
    await rm(folder, { recursive: true });
  });

  test('is named by a spill', async () => {
    const hints = "/*+ SET_VAR(enable_spill = true, spill_mode = 'force') */";
    const query = `SELECT ${hints} COUNT(*) FROM (SELECT MD5(a.n * 1000 + b.n) AS h FROM t a, t b GROUP BY h) hashes`;
    await expect(cluster.query(query)).rejects.toThrow(`${FULL} what this query spills`);
    expect(await readdir(join(disk(), 'spill'))).toEqual([]);
  });

  test('is named by a load, which commits nothing', async () => {
    const query = 'CREATE TABLE big AS SELECT MD5(a.n * 1000 + b.n) AS h FROM t a, t b WHERE a.n < 400';
    await expect(cluster.query(query)).rejects.toThrow(`${FULL} the files of a load`);
    const body = await parquetOf('SELECT (hash(range) >> 1)::BIGINT AS n FROM range(600000)');
    const { Message } = await streamLoad(cluster, 'd.t', body, { format: 'parquet' });
    expect(Message).toContain(`${FULL} the request body`);
    expect(await cluster.query('SHOW TABLES')).toHaveLength(1);
  });

  test('fails no query that only reads, nor a small write, and loads go on once there is room', async () => {
    await cluster.query(`SET disable_file_cache = true; CREATE TABLE cold AS SELECT n FROM ${numbers(3)};
      SET disable_file_cache = false`);
    const filler = join(disk(), 'filler');
    await expect(writeFile(filler, Buffer.alloc(DISK_BYTES + 1))).rejects.toThrow('ENOSPC');
    expect(await cluster.query('SELECT COUNT(DISTINCT n) AS n FROM cold')).toEqual([{ n: 1000 }]);
    await cluster.query('INSERT INTO t VALUES (-1)');
    const large = 'INSERT INTO t SELECT CRC32(a.n * 1000 + b.n) DIV 2 FROM cold a, cold b WHERE a.n < 400';
    await expect(cluster.query(large)).rejects.toThrow(`${FULL} the files of a load`);
    await rm(filler);
    await cluster.query(large);
    expect(await cluster.query('SELECT COUNT(*) AS n FROM t')).toEqual([{ n: 401_001 }]);
  });
});
