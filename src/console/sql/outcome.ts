import type { Progress } from './follow-run.ts';

export type Outcome = 'done' | 'rolled back' | 'running' | 'waiting' | 'failed' | 'cancelled' | 'not run' | 'unknown';

/** What became of one statement of a script, as far as the page knows. */
export function outcomeOf(index: number, { results, end, isOutOfTouch }: Progress): Outcome {
  if (end?.undone?.includes(index)) return end.isUnknown ? 'unknown' : 'rolled back';
  if (index < results.length) return 'done';
  if (!end) return isOutOfTouch ? 'unknown' : index === results.length ? 'running' : 'waiting';
  if (end.isUnknown && (end.failedAt ?? index) === index) return 'unknown';
  if (index !== end.failedAt) return 'not run';
  return end.failure?.code === 'CANCELLED' ? 'cancelled' : 'failed';
}
