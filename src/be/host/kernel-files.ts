import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The trimmed text of a file under /proc or /sys. Kernels and containers differ in which exist, so none has to. */
export function readKernelFile(...path: string[]): string | undefined {
  try {
    return readFileSync(join(...path), 'utf8').trim();
  } catch {
    return undefined;
  }
}
