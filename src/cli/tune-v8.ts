import { opendir } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { lowerPriority, makePrompt } from '../common/thread-priority.ts';
import { loop } from '../common/workload/fair-loop.ts';

/** Node starts these before any other thread: a timer, and four that compile and collect garbage. */
const V8_THREADS = 5;

/** How full the young heap gets before it is collected, in percent. The first is V8's own. */
const TRIGGER = { alone: 80, shared: 20 };

/** Earlier collections are about a third as long, but cost more in all, which is worth it only between groups. */
function shortenCollectionsWhileShared(): void {
  let wasShared = false;
  const follow = (): void => {
    if (loop.isShared === wasShared) return;
    wasShared = !wasShared;
    setFlagsFromString(`--minor-gc-task-trigger=${wasShared ? TRIGGER.shared : TRIGGER.alone}`);
  };
  setInterval(follow, 250).unref();
}

/** Keeps Node's own work from delaying the event loop, which every tenant's queries pass through. */
export async function tuneV8(): Promise<void> {
  // Buffers that pass through count towards the heap's growth, so V8 would collect a small heap whole every 10 MB.
  setFlagsFromString('--heap-growing-percent=300');
  // On a busy host the event loop would wait longer for its helpers than a small collection takes.
  setFlagsFromString('--no-parallel-scavenge');
  // One burst of waiting queries would have all later ones made in the old heap, which only a full collection empties.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Marking would take a millisecond of each round of the event loop until it is done. Other threads can do most of it.
  setFlagsFromString('--no-incremental-marking-task');
  shortenCollectionsWhileShared();
  // Unlike readdir, this keeps the kernel's order, which is that of their start. It also starts the threads for files.
  let seen = 0;
  for await (const { name } of await opendir('/proc/self/task')) {
    if (seen === 0) makePrompt('event loop');
    else if (seen <= V8_THREADS) lowerPriority('computing', Number(name));
    else makePrompt('helper', Number(name));
    seen++;
  }
}
