import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { type ObjectStore, PIECE_BYTES, type TransferOptions } from '../../src/storage/object-store.ts';

export async function put(store: ObjectStore, key: string, data: Buffer | string, options?: TransferOptions) {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhead-put-'));
  try {
    await writeFile(join(folder, 'body'), data);
    await store.putFile(key, join(folder, 'body'), options);
  } finally {
    await rm(folder, { recursive: true });
  }
}

export async function keysOf(store: ObjectStore, prefix: string) {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys;
}

/** What every back end must do. */
export function behavesAsObjectStore(open: () => ObjectStore) {
  it('stores bytes that are in memory', async () => {
    await open().putFile('from/memory', Buffer.from('0123456789').subarray(2));
    expect(await open().stat('from/memory')).toMatchObject({ sizeBytes: 8 });
    expect(String(await open().read('from/memory', { offset: 0, length: 8 }))).toBe('23456789');
  });

  it('reads ranges of what was written, under any key', async () => {
    const key = 'ranges/a b+ü%20&?#.parquet';
    await put(open(), key, '0123456789');
    expect(String(await open().read(key, { offset: 3, length: 4 }))).toBe('3456');
    expect(await open().stat(key)).toMatchObject({ key, sizeBytes: 10 });
    expect(await keysOf(open(), 'ranges/')).toEqual([key]);
  });

  it('writes an empty object, and one of several pieces, pacing each', async () => {
    const data = randomBytes(2 * PIECE_BYTES + 5);
    let pacedBytes = 0;
    const pace: TransferOptions['pace'] = (_, bytes, move) => {
      pacedBytes += bytes;
      return move();
    };
    await put(open(), 'sizes/large', data, { pace });
    await put(open(), 'sizes/empty', '');
    expect(pacedBytes).toBe(data.length);
    expect((await open().read('sizes/large', { offset: 0, length: data.length })).equals(data)).toBe(true);
    expect((await open().stat('sizes/empty'))?.sizeBytes).toBe(0);
  });

  it('lists by prefix, in order', async () => {
    for (const key of ['list/b', 'list/a/2', 'list/a.x', 'list/a/1', 'listing']) await put(open(), key, key);
    expect(await keysOf(open(), 'list/')).toEqual(['list/a.x', 'list/a/1', 'list/a/2', 'list/b']);
    expect(await keysOf(open(), 'list/a')).toEqual(['list/a.x', 'list/a/1', 'list/a/2']);
    expect(await keysOf(open(), 'nothing/here')).toEqual([]);
  });

  it('deletes, also what is not there', async () => {
    await put(open(), 'doomed', 'x');
    await open().delete('doomed');
    await open().delete('doomed');
    expect(await open().stat('doomed')).toBeUndefined();
    await expect(open().read('doomed', { offset: 0, length: 1 })).rejects.toMatchObject({
      code: 'STORAGE',
      message: expect.stringMatching(/Cannot read .*doomed: .*(NoSuchKey|no such file)/),
    });
  });

  it('never gives fewer bytes than asked for', async () => {
    await put(open(), 'short', 'abc');
    await expect(open().read('short', { offset: 1, length: 5 })).rejects.toMatchObject({ code: 'STORAGE' });
  });

  it('refuses to read a version that was overwritten', async () => {
    await put(open(), 'versioned', 'old');
    const version = (await open().stat('versioned'))?.version;
    expect(String(await open().read('versioned', { offset: 0, length: 3 }, { version }))).toBe('old');
    await put(open(), 'versioned', 'new');
    await expect(open().read('versioned', { offset: 0, length: 3 }, { version })).rejects.toThrow(/overwritten/);
  });

  it('leaves no object when a write is cancelled half way', async () => {
    const controller = new AbortController();
    const meter: TransferOptions['meter'] = (usage) => usage.writtenBytes > 0 && controller.abort(new Error('enough'));
    const writing = put(open(), 'cancelled', Buffer.alloc(2 * PIECE_BYTES), { signal: controller.signal, meter });
    await expect(writing).rejects.toThrow('enough');
    expect(await keysOf(open(), 'cancelled')).toEqual([]);
  });
}
