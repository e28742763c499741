import { open, stat } from 'node:fs/promises';
import type { ByteRange, FileSource } from './object-store.ts';

/** Reads exactly the range, into a buffer that shares its memory with no other. */
export async function readFileRange(path: string, { offset, length }: ByteRange): Promise<Buffer> {
  const file = await open(path);
  try {
    const data = Buffer.allocUnsafeSlow(length);
    for (let filled = 0; filled < length; ) {
      const { bytesRead } = await file.read(data, filled, length - filled, offset + filled);
      if (bytesRead === 0) throw new Error(`it ends before byte ${offset + length}`);
      filled += bytesRead;
    }
    return data;
  } finally {
    await file.close();
  }
}

export async function sizeOf(source: FileSource): Promise<number> {
  return typeof source === 'string' ? (await stat(source)).size : source.length;
}

export async function readSource(source: FileSource, range: ByteRange): Promise<Uint8Array> {
  if (typeof source === 'string') return readFileRange(source, range);
  return source.subarray(range.offset, range.offset + range.length);
}

/** Turns "no such file" into undefined. */
export function unlessMissing<T>(operation: Promise<T>): Promise<T | undefined> {
  return operation.catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw error;
  });
}
