/** For a worker thread that moves bytes. Its work must not take the CPU from a short query, and is charged to groups. */
import { readFileSync } from 'node:fs';
import { lowerPriority, type Priority } from './thread-priority.ts';

function threadCpuMicros(): number {
  try {
    return Math.round(Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'latin1'), 10) / 1000);
  } catch {
    // Sandboxed kernels lack that file. Time spent busy is the nearest thing.
    return Math.round(performance.eventLoopUtilization().active * 1000);
  }
}

/**
 * Lowers the calling thread's priority. The result gives the CPU time that the thread has used since it was last called:
 * transfers interleave, so each is charged that much when it ends.
 */
export function becomeTransferThread(priority: Priority = 'moving bytes'): () => number {
  lowerPriority(priority);
  let reported = threadCpuMicros();
  return () => {
    const used = threadCpuMicros() - reported;
    reported += used;
    return used;
  };
}
