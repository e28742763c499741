import { MessageChannel } from 'node:worker_threads';

/** Below this, freeing costs more than it saves, and a buffer may be part of Node's pool. */
const LEAST_BYTES = 16 * 1024;

// What is transferred to a closed port is detached and dropped. Node 20 has no ArrayBuffer.prototype.transfer.
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees bytes that nothing will read again, unless they are few or share their memory. Left to the garbage collector,
 * they would cost a full collection for every few dozen megabytes, and fresh pages for those that follow.
 */
export function release(pieces: readonly Uint8Array[]): void {
  const owned = pieces.filter(({ length, buffer }) => length >= LEAST_BYTES && length === buffer.byteLength);
  if (owned.length === 0) return;
  const buffers = owned.map(({ buffer }) => buffer as ArrayBuffer);
  try {
    nowhere.postMessage(undefined, buffers);
  } catch {
    // Memory that the addon has lent cannot be transferred, and is left to the collector.
  }
}

/** Unlike Buffer.concat, this never shares its memory, so the result can be moved to another thread. */
export function joinedAlone(pieces: readonly Buffer[]): Buffer {
  const bytes = Buffer.allocUnsafeSlow(pieces.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const piece of pieces) filled += piece.copy(bytes, filled);
  return bytes;
}
