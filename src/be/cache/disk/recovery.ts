import { opendir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { forEachConcurrently } from '../../../common/concurrency.ts';
import { diskBytesOf, fileNameOf, readHeader } from './chunk-file.ts';
import { type EvictionPolicy, NO_GROUP } from './eviction-policy.ts';
import { readIndex } from './index-file.ts';

/** Leaves half of Node's file threads to queries. */
const CONCURRENT_READS = 2;

/** Fills `policy` with the files of `folder`, and gives the names of those that are no use. */
export async function recover(
  folder: string,
  indexPath: string,
  policy: EvictionPolicy,
  signal: AbortSignal,
): Promise<string[]> {
  const unlisted = new Set<string>();
  const useless: string[] = [];
  for await (const file of await opendir(folder, { bufferSize: 512 })) {
    signal.throwIfAborted();
    if (file.isFile()) unlisted.add(file.name);
    else useless.push(file.name);
  }
  // An earlier attempt may have got part of the way.
  for (const { key } of policy.entries()) unlisted.delete(fileNameOf(key));
  for (const batch of await readIndex(indexPath)) {
    signal.throwIfAborted();
    for (const entry of batch) if (unlisted.delete(fileNameOf(entry.key))) policy.restore(entry);
    await yieldToEventLoop();
  }
  // These were written after the index was last saved.
  await forEachConcurrently([...unlisted], CONCURRENT_READS, async (name) => {
    signal.throwIfAborted();
    const header = await readHeader(join(folder, name));
    if (header === undefined || fileNameOf(header.key) !== name) useless.push(name);
    else policy.add(header.key, diskBytesOf(header.fileBytes), { group: NO_GROUP, reader: -1, keepUntilMs: 0 });
  });
  return useless;
}
