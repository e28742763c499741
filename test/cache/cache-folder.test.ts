import { readdirSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { CacheFolder } from '../../src/be/cache/disk/cache-folder.ts';
import { fileNameOf } from '../../src/be/cache/disk/chunk-file.ts';
import { createLogger } from '../../src/common/log.ts';

const BLOCK = 4096;
const log = createLogger('test', 'silent');
const opened: CacheFolder[] = [];
let root: string;
let reader = 0;

const visit = () => ({ group: 'normal', reader: reader++, keepUntilMs: 0 });
const files = () => readdirSync(join(root, 'blocks')).sort();
const indexed = (folder: CacheFolder) =>
  folder.policy
    .entries()
    .map(({ key }) => fileNameOf(key))
    .sort();

async function open(blocks: number, path = root, maxIndexBytes = 2 ** 30) {
  const folder = await CacheFolder.open({ path, capacityBytes: blocks * BLOCK }, maxIndexBytes, log);
  opened.push(folder);
  await folder.recovered;
  return folder;
}

function contents(key: string) {
  const data = Buffer.alloc(BLOCK, 'BHC1');
  data.writeUInt32LE(data.write(key, 8), 4);
  return data;
}

function store(folder: CacheFolder, key: string, write = (path: string) => writeFile(path, contents(key))) {
  return folder.store(key, BLOCK, visit(), write).written;
}

beforeEach(async () => {
  root = await mkdtemp(join(tmpdir(), 'bulkhead-cache-'));
});
afterEach(async () => {
  for (const folder of opened.splice(0)) await folder.close();
  await rm(root, { recursive: true, force: true });
});

it('holds fewer files than it has room for when its index would take too much memory', async () => {
  const folder = await open(100, root, 5000);
  for (let index = 0; index < 40; index++) await store(folder, `key${index}`);
  expect(folder.policy.size).toBeGreaterThan(10);
  expect(folder.policy.size).toBeLessThan(25);
  expect(files()).toEqual(indexed(folder));
  await folder.clear();
  expect(folder.policy.memoryBytes).toBe(0);
});

it('never holds more than its capacity, and leaves only files that the index knows', async () => {
  const folder = await open(10);
  let most = 0;
  const churn = Array.from({ length: 40 }, async (_, lane) => {
    for (let round = 0; round < 10; round++) {
      const key = `key${(lane * 7 + round * 3) % 50}`;
      await store(folder, key, async (path) => {
        await writeFile(path, contents(key));
        most = Math.max(most, files().length);
      });
    }
  });
  await Promise.all(churn);
  await folder.resize(5 * BLOCK);
  expect(most).toBeLessThanOrEqual(10);
  expect(files()).toEqual(indexed(folder));
  expect(files()).toHaveLength(5);
  await folder.clear();
  expect(files()).toEqual([]);
});

it('bounds the number of files when they are tiny', async () => {
  const folder = await open(8000);
  for (let key = 0; key < 5000; key++) void store(folder, `key${key}`, async () => {});
  expect(folder.policy.size).toBe(4096);
});

it('remembers what was hot, finds what it had not listed, and removes the rest', async () => {
  const before = await open(10);
  for (const key of ['hot', 'cold', 'deleted']) await store(before, key);
  before.use(before.policy.get('hot'), visit());
  await before.close();
  const path = (name: string) => join(root, 'blocks', name);
  await rm(path(fileNameOf('deleted')));
  await writeFile(path(fileNameOf('unlisted')), contents('unlisted'));
  await writeFile(path(fileNameOf('misnamed')), contents('another key'));
  await writeFile(path(fileNameOf('old format')), Buffer.alloc(BLOCK, 'BHC0'));
  await writeFile(path(`${fileNameOf('torn')}.tmp`), contents('torn'));
  await mkdir(path('folder/inside'), { recursive: true });

  const after = await open(10);
  const tiers = Object.fromEntries(after.policy.entries().map(({ key, tier }) => [key, tier]));
  expect(tiers).toEqual({ hot: 'protected', cold: 'probation', unlisted: 'probation' });
  expect(files()).toEqual(indexed(after));
});

it.each([
  ['cut short', (data: Buffer) => data.subarray(0, data.length - 9)],
  ['flipped', (data: Buffer) => data.map((byte, index) => (index === data.length >> 1 ? byte ^ 4 : byte))],
  ['empty', () => Buffer.alloc(0)],
])('does without an index that is %s', async (_, damage) => {
  const before = await open(10);
  for (const key of ['a', 'b']) await store(before, key);
  await before.close();
  await writeFile(join(root, 'index.gz'), damage(await readFile(join(root, 'index.gz'))));
  expect((await open(10)).policy.usedBytes).toBe(2 * BLOCK);
});

it('shrinks to a smaller size at start', async () => {
  const before = await open(10);
  for (let key = 0; key < 10; key++) await store(before, `key${key}`);
  await before.close();
  await (await open(4)).close();
  expect(files()).toHaveLength(4);
});

it('counts only successful writes, pauses when the disk is full, and tries again later', async () => {
  const folder = await open(10);
  await store(folder, 'kept');
  expect(await store(folder, 'refused', () => writeFile('/dev/full', 'x'))).toBe(false);
  expect(await store(folder, 'paused')).toBe(false);
  expect(indexed(folder)).toEqual([fileNameOf('kept')]);
  await folder.maintain();
  expect(await store(folder, 'resumed')).toBe(true);
});

it('makes its folder again after someone deleted it', async () => {
  const folder = await open(10);
  await rm(join(root, 'blocks'), { recursive: true });
  expect(await store(folder, 'lost')).toBe(false);
  await folder.maintain();
  expect(await store(folder, 'found')).toBe(true);
  expect(statSync(folder.pathOf('found')).size).toBe(BLOCK);
});

it('opens without a folder that cannot be made', async () => {
  await writeFile(join(root, 'file'), '');
  expect(await store(await open(10, join(root, 'file', 'cache')), 'key')).toBe(false);
});

it('refuses a second user of the folder until the first has gone', async () => {
  const first = await open(10);
  await expect(open(10)).rejects.toThrow(/in use by another backend/);
  await first.close();
  await open(10);
});
