// The names and headers of cache files. native/cache/chunk_file.cc writes and verifies them.
import { hash } from 'node:crypto';
import { open } from 'node:fs/promises';

const MAGIC = 'BHC1';
const KEY_OFFSET = 8;
/** Room for S3's longest key and a long column name. A chunk with a longer key is not stored. */
export const MAX_KEY_BYTES = 4096 - KEY_OFFSET;
const FILE_SYSTEM_BLOCK_BYTES = 4096;

export function fileNameOf(key: string): string {
  return hash('sha256', key, 'hex').slice(0, 32);
}

/** What a file of that length takes on disk. */
export function diskBytesOf(fileBytes: number): number {
  return Math.ceil(fileBytes / FILE_SYSTEM_BLOCK_BYTES) * FILE_SYSTEM_BLOCK_BYTES;
}

/** The key that a file claims to hold. Undefined when it is unreadable or not one of ours. */
export async function readHeader(path: string): Promise<{ key: string; fileBytes: number } | undefined> {
  const file = await open(path).catch(() => undefined);
  if (file === undefined) return undefined;
  try {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(KEY_OFFSET + MAX_KEY_BYTES));
    const keyEnd = KEY_OFFSET + buffer.readUInt32LE(MAGIC.length);
    if (keyEnd > bytesRead || buffer.toString('latin1', 0, MAGIC.length) !== MAGIC) return undefined;
    return { key: buffer.toString('utf8', KEY_OFFSET, keyEnd), fileBytes: (await file.stat()).size };
  } catch {
    return undefined;
  } finally {
    await file.close();
  }
}
