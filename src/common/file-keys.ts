// A table's file is named with the CRC-32 of its footer, and the footer lists that of each column chunk. So whoever has
// the key can check any part of the file, and no damage can make a file pass for one that has no checksums.
import { randomUUID } from 'node:crypto';

export function checksumText(checksum: number): string {
  return checksum.toString(16).padStart(8, '0');
}

export function newFileKey(tableId: number, footerChecksum: number): string {
  return `tables/${tableId}/${randomUUID()}.${checksumText(footerChecksum)}.parquet`;
}

/** For a file whose bytes are in the catalog, and in no store. */
export function newInlineKey(tableId: number, footerChecksum: number): string {
  return `inline/${newFileKey(tableId, footerChecksum)}`;
}

export const isInlineKey = (key: string): boolean => key.startsWith('inline/');

/** Undefined for a file from a release that wrote no checksums. */
export function footerChecksumOf(key: string): number | undefined {
  const text = /\.([0-9a-f]{8})\.parquet$/.exec(key)?.[1];
  return text === undefined ? undefined : Number.parseInt(text, 16);
}
