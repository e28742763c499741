import { addon } from './addon.ts';

/** Steps of nice below the event loop. The engine's threads are 10 below it. */
const NICER_BY = { computing: 10, 'moving bytes': 15 };

export type Priority = keyof typeof NICER_BY | 'idle';

interface ThreadFunctions {
  makeThreadPatient(thread: number, nicerBy: number): void;
  makeThreadPrompt(thread: number, nicerBy: number): void;
  demoteThread(thread: number): void;
}

/**
 * For a thread that helps the event loop, the caller's by default. It never takes a CPU by waking, and gives way to a
 * loop that wakes. An `idle` one runs only where nothing else wants to. This cannot be undone.
 */
export function lowerPriority(work: Priority, thread = 0): void {
  const native = addon<ThreadFunctions>();
  if (work === 'idle') native.demoteThread(thread);
  else native.makeThreadPatient(thread, NICER_BY[work]);
}

/** For a thread that others wait for: it takes a CPU from computing threads when it wakes. A helper leaves the loop most of one. */
export function makePrompt(role: 'event loop' | 'helper', thread = 0): void {
  addon<ThreadFunctions>().makeThreadPrompt(thread, role === 'helper' ? NICER_BY.computing : 0);
}
