import { stat, statfs } from 'node:fs/promises';
import { fsSize } from 'systeminformation/linux';

export interface DiskSpace {
  diskTotalBytes: number;
  diskAvailableBytes: number;
}

/** The space of the file system that holds `directory`. */
export async function readDiskSpace(directory: string): Promise<DiskSpace> {
  const { dev } = await stat(directory);
  for (const { mount, size, available } of await fsSize([])) {
    const mounted = await stat(mount).catch(() => undefined);
    if (mounted?.dev === dev) return { diskTotalBytes: size, diskAvailableBytes: available };
  }
  // systeminformation lists no tmpfs.
  const { blocks, bavail, bsize } = await statfs(directory);
  return { diskTotalBytes: blocks * bsize, diskAvailableBytes: bavail * bsize };
}
