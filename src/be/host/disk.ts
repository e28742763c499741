import { statfs } from 'node:fs/promises';

export interface DiskSpace {
  diskTotalBytes: number;
  diskAvailableBytes: number;
}

/** The space of the file system that holds `directory`. */
export async function readDiskSpace(directory: string): Promise<DiskSpace> {
  const { blocks, bavail, bsize } = await statfs(directory);
  return { diskTotalBytes: blocks * bsize, diskAvailableBytes: bavail * bsize };
}
