import { mkdtempSync } from 'node:fs';
import { readdir, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { FolderStore } from '../../src/storage/folder-store.ts';
import { StoreOpener } from '../../src/storage/open-store.ts';
import { behavesAsObjectStore, keysOf, put } from './contract.ts';

const folder = mkdtempSync(join(tmpdir(), 'bulkhead-store-'));
const store = new FolderStore(join(folder, 'root'));
afterAll(() => rm(folder, { recursive: true }));

behavesAsObjectStore(() => store);

it('leaves nothing staged, and never lists its staging folder', async () => {
  await put(store, 'kept', 'x');
  expect(await readdir(join(folder, 'root', '.staging'))).toEqual([]);
  expect((await keysOf(store, '')).filter((key) => key.startsWith('.'))).toEqual([]);
});

it("keeps what it writes from the host's other users", async () => {
  await put(store, 'private/file', 'x');
  for (const path of ['', 'private', 'private/file'])
    expect((await stat(join(folder, 'root', path))).mode & 0o7).toBe(0);
});

it('removes what a dead writer staged when its key is deleted, and what any other left a day ago', async () => {
  const staging = join(folder, 'root', '.staging');
  const source = join(folder, 'root', 'source');
  await writeFile(source, 'x');
  const ends: (() => void)[] = [];
  const stall = (key: string) =>
    new Promise((stalled) => {
      const pace = () => new Promise<never>((_, reject) => stalled(ends.push(() => reject(new Error('ended')))));
      store.putFile(key, source, { pace }).catch(() => {});
    });
  await stall('slow');
  const running = await readdir(staging);
  await stall('dead');
  await writeFile(join(staging, 'old'), 'x');
  await utimes(join(staging, 'old'), 0, 0);
  expect(await readdir(staging)).toHaveLength(3);
  await store.delete('dead');
  expect(await readdir(staging)).toEqual(running);
  for (const end of ends) end();
});

it.each(['../outside', 'a/../../outside', '/outside', 'a//b', ''])('refuses the key %j', async (key) => {
  await expect(put(store, key, 'x')).rejects.toThrow(/not a valid key/);
  expect(await readdir(folder)).toEqual(['root']);
});

it('opens a store by its URL', () => {
  expect(new StoreOpener().open(store.url).url).toBe(store.url);
  expect(() => new StoreOpener().open('hdfs://name/node')).toThrow('s3://bucket/prefix, webhdfs://host:port/dir or');
});
