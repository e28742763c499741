import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cacheFiles, fileCacheRequest } from '../cache/helpers.ts';
import { Random } from '../query/differential/random.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { MAIN } from '../support/process.ts';
import { SEEDS } from '../support/seeds.ts';
import { streamLoad } from '../support/stream-load.ts';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

const emptyCache = () => fileCacheRequest(own.cluster, own.cluster.backends[0], 'op=clear');

function flipped(file: Buffer, at: number, bit = 0): Buffer {
  const copy = Buffer.from(file);
  copy[at] ^= 1 << bit;
  return copy;
}

function check(...flags: string[]): Promise<{ code: unknown; output: string }> {
  const where = ['--data-dir', own.cluster.frontend.dataDir, '--storage', own.cluster.storageUrl];
  return new Promise((resolve) =>
    execFile(process.execPath, [MAIN, 'catalog', 'check', ...where, ...flags], (error, out, err) =>
      resolve({ code: error?.code ?? 0, output: out + err }),
    ),
  );
}

async function tableOfOneFile(name: string) {
  const [path] = await own.filesWrittenBy(() =>
    sql(`CREATE TABLE ${name} AS SELECT n, n * 7919 % 10007 AS noise, CONCAT('s', n % 9) AS s FROM ${numbers(3)}`),
  );
  const whole = await readFile(path);
  onTestFinished(() => writeFile(path, whole));
  return { path, whole, footerAt: whole.length - 8 - whole.readUInt32LE(whole.length - 8) };
}

test.each(SEEDS)('any flipped bit of a stored file fails a cold read and names the file (seed %i)', async (seed) => {
  const { path, whole, footerAt } = await tableOfOneFile(`flips${seed}`);
  const query = `SELECT SUM(n), SUM(noise), COUNT(DISTINCT s) FROM flips${seed}`;
  const right = await rows(query);
  const random = new Random(seed);
  for (let round = 0; round < 60; round++) {
    const at = random.oneOf(
      () => random.between(4, footerAt - 1),
      () => random.between(footerAt, whole.length - 1),
      () => random.between(whole.length - 8, whole.length - 1),
    );
    await writeFile(path, flipped(whole, at, random.below(8)));
    await emptyCache();
    await expect(rows(query), `byte ${at}`).rejects.toThrow(basename(path));
    // Nothing of the damage was kept.
    await writeFile(path, whole);
    expect(await rows(query)).toEqual(right);
    await cacheFiles(own.cluster.backends[0]);
  }
});

test('compaction and UPDATE do not copy damage, and a deep check finds it', async () => {
  const { path, whole, footerAt } = await tableOfOneFile('rewritten');
  await sql("INSERT INTO rewritten VALUES (-1, 0, '')");
  expect(await check('--deep')).toMatchObject({ code: 0, output: expect.stringContaining('no damage was found') });
  await writeFile(path, flipped(whole, footerAt - 1));
  await emptyCache();
  const message = `${basename(path)} is damaged: column s in row group 0 does not match its checksum`;
  await expect(sql('ADMIN COMPACT TABLE rewritten')).rejects.toThrow(message);
  await expect(sql('UPDATE rewritten SET n = 0 WHERE n = 5')).rejects.toThrow(message);
  expect(await rows('SELECT COUNT(*), SUM(n) FROM rewritten')).toEqual([[1001, expect.anything()]]);
  expect((await check()).code).toBe(0);
  for (const [at, text] of [
    [footerAt - 1, message],
    [footerAt + 9, 'its footer does not match'],
    [0, 'does not start with PAR1'],
  ] as const) {
    await writeFile(path, flipped(whole, at));
    const { code, output } = await check('--deep');
    expect(code).toBe(2);
    expect(output).toMatch(/^damaged\ttables\/\S+\td\.rewritten\t/m);
    expect(output).toContain(text);
  }
});

test('another engine reads a file that has checksums', async () => {
  const { path } = await tableOfOneFile('plain');
  expect(await duckdb(`SELECT sum(n)::INT FROM '${path}'`)).toEqual([[499500]]);
  expect(await duckdb(`SELECT decode(key) FROM parquet_kv_metadata('${path}')`)).toEqual([['bulkhead.chunk_crc32']]);
});

test.each(['v1', 'v2'])("the checksums of an incoming file's %s pages are verified", async (version) => {
  const whole = await readFile(new URL(`page-checksums/${version}.parquet`, import.meta.url));
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  const store = `'s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true'`;
  const read = (file: Buffer) => {
    s3.objects.set('bucket/in.parquet', file);
    return rows(`SELECT MAX(n), MIN(s) FROM S3('uri' = 's3://bucket/in.parquet', 'format' = 'parquet', ${store})`);
  };
  await sql(`CREATE TABLE ${version} (n BIGINT, s STRING)`);
  expect(await read(whole)).toEqual([[1000299, 'word 0']]);
  const lateValue = whole.indexOf(Buffer.from(new BigInt64Array([1000290n]).buffer));
  for (const [column, at] of Object.entries({ n: lateValue, s: whole.indexOf('word 3') })) {
    const message = `is damaged: a page of column ${column} in row group 0 does not match its checksum`;
    const damaged = flipped(whole, at);
    await expect(read(damaged)).rejects.toThrow(`in.parquet ${message}`);
    expect((await streamLoad(own.cluster, `d.${version}`, damaged, { format: 'parquet' })).Message).toContain(message);
    const label = `${version}_${column}`;
    await sql(`LOAD LABEL ${label} (DATA INFILE ('s3://bucket/in.parquet') INTO TABLE ${version}) WITH S3 (${store})`);
    const error = async () => (await sql(`SHOW LOAD WHERE LABEL = '${label}'`))[0].ErrorMsg;
    await expect.poll(error, { timeout: 30_000 }).toContain(message);
  }
  expect(await rows(`SELECT COUNT(*) FROM ${version}`)).toEqual([[0]]);
});
