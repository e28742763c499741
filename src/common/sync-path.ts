import { open } from 'node:fs/promises';

/** Resolves once a file's contents, or a folder's entries, are on the disk. */
export async function syncPath(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}
