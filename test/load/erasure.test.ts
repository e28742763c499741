/** Follows "Erasing a person's data" in docs/tables.md, and then searches everything that the cluster keeps. */
import { execFile } from 'node:child_process';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { analyze, cacheFiles } from '../cache/helpers.ts';
import { type BackendProcess, ROOT_PASSWORD } from '../support/cluster.ts';
import { MAIN } from '../support/process.ts';
import { streamLoad } from '../support/stream-load.ts';
import { duckdb, useCluster } from './support.ts';

const own = useCluster({ backends: ['a', 'b'] });
const { sql, rows } = own;

/** It sorts last, so that it is also a column's bound. */
const PERSON = 'zz-zoe@example.org';

async function catalog(...words: string[]): Promise<string> {
  const command = [MAIN, 'catalog', ...words, '--data-dir', own.cluster.frontend.dataDir];
  return (await promisify(execFile)(process.execPath, command)).stdout;
}

async function contentsOf(path: string): Promise<string> {
  if (path.endsWith('.parquet')) return JSON.stringify(await duckdb(`SELECT * FROM '${path}'`));
  const bytes = await readFile(path).catch(() => Buffer.alloc(0));
  return (path.endsWith('.gz') && bytes.length > 0 ? gunzipSync(bytes) : bytes).toString('latin1');
}

/** The places, under the cluster's folder, that have the person's address. */
async function places(): Promise<string[]> {
  const found = new Set<string>();
  for (const entry of await readdir(own.cluster.folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (!entry.isFile() || !(await contentsOf(path)).includes(PERSON)) continue;
    found.add(/^[\w-]+(\/[a-z]+)?/.exec(relative(own.cluster.folder, path))?.[0] ?? path);
  }
  return [...found].sort();
}

const chunksIn = (backend: BackendProcess, tier: string) => backend.metric('bulkhead_cache_chunks', { tier });

test("the manual's steps leave a person's data nowhere", async () => {
  const { cluster } = own;
  const [near, away] = cluster.backends;
  await sql(`CREATE TABLE people (id INT, email STRING); INSERT INTO people VALUES (1, 'al@example.org'), (2, '${PERSON}');
    CREATE TABLE orders AS SELECT * FROM people; CREATE TABLE trashed AS SELECT * FROM people;
    CREATE TABLE bystander AS SELECT 1 AS n UNION ALL SELECT 2`);
  const readers = await Promise.all(['a', 'b'].map((group) => cluster.connect({ database: `d@${group}` })));
  for (const reader of readers) {
    for (const table of ['people', 'orders', 'trashed', 'bystander']) await reader.query(`SELECT * FROM ${table}`);
  }
  await Promise.all(cluster.backends.map((backend) => cacheFiles(backend)));
  await sql('ALTER TABLE orders DROP COLUMN email; DROP TABLE trashed');
  const { ErrorURL = '' } = await streamLoad(cluster, 'd.people', `${PERSON}\t3`, { label: 'swapped' });
  const headers = { authorization: `Basic ${btoa(`root:${ROOT_PASSWORD}`)}` };
  const remembered = async () =>
    [
      await (await fetch(ErrorURL, { headers })).text(),
      JSON.stringify(await sql('SHOW STREAM LOAD FROM d')),
      JSON.stringify(await sql('SELECT * FROM information_schema.audit_log')),
    ].map((text) => text.includes(PERSON));
  expect(await remembered()).toEqual([true, true, true]);
  await catalog('backup', join(cluster.folder, 'old.gz'));
  const elsewhere = ['fe-1/audit', 'fe-1/catalog', 'old'];
  // The BE that wrote the files puts their chunks on disk a moment after they are read.
  await expect.poll(places).toEqual(['be-1/cache', 'be-2/cache', ...elsewhere, 'storage/tables']);
  await away.kill();

  await sql(`DELETE FROM people WHERE email = '${PERSON}'; ADMIN COMPACT TABLE people; ADMIN COMPACT TABLE orders`);
  const [hold] = /^\d+/m.exec(await catalog('holds')) ?? [''];
  await catalog('drop-hold', hold);
  await sql('SET GLOBAL catalog_trash_expire_second = 0; SET GLOBAL label_keep_max_second = 1');
  await expect.poll(() => sql('ADMIN CLEAN TRASH').then(() => sql('SHOW STREAM LOAD FROM d'))).toEqual([]);
  expect(await places()).toEqual(['be-2/cache', ...elsewhere]);
  // Those of the bystander, and of the rewritten files of people and orders.
  expect([await chunksIn(near, 'memory'), await chunksIn(near, 'disk')]).toEqual([4, 4]);
  expect(await analyze(readers[0], 'SELECT * FROM bystander')).toMatchObject({ hits: 1, storeRequests: 0 });

  await away.start();
  await expect.poll(places).toEqual(elsewhere);
  await expect.poll(() => chunksIn(away, 'disk')).toBe(1);

  await near.stop();
  await near.start();
  await cluster.frontend.stop();
  const audit = join(cluster.frontend.dataDir, 'audit');
  for (const name of await readdir(audit)) {
    const lines = (await readFile(join(audit, name), 'utf8')).split('\n');
    await writeFile(join(audit, name), lines.filter((line) => !line.includes(PERSON)).join('\n'));
  }
  const database = new Database(join(cluster.frontend.dataDir, 'catalog.db'));
  database.exec('VACUUM');
  database.close();
  await cluster.frontend.start();
  await catalog('backup', join(cluster.folder, 'new.gz'));
  await rm(join(cluster.folder, 'old.gz'));

  await cluster.waitForBackend(near);
  expect(await places()).toEqual([]);
  expect(await remembered()).toEqual([false, false, false]);
  for (const { output } of [cluster.frontend, near, away]) expect(output).not.toContain(PERSON);
  expect(await rows('SELECT COUNT(*), (SELECT COUNT(*) FROM d.orders) FROM d.people')).toEqual([[1, 2]]);
});
