import { mkdtempSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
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

it.each(['../outside', 'a/../../outside', '/outside', 'a//b', ''])('refuses the key %j', async (key) => {
  await expect(put(store, key, 'x')).rejects.toThrow(/not a valid key/);
  expect(await readdir(folder)).toEqual(['root']);
});

it('opens a store by its URL', () => {
  expect(new StoreOpener().open(store.url).url).toBe(store.url);
  expect(() => new StoreOpener().open('hdfs://name/node')).toThrow(/s3:\/\/bucket\/prefix or file:\/\/\/dir/);
});
