/**
 * Wraps `work` so that runs never overlap. Callers that arrive during a run share the next one, because the running one
 * may have started before the change that they need it to see.
 */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  let waiting = false;
  const start = (): Promise<void> => {
    waiting = false;
    return work();
  };
  return () => {
    if (!waiting) last = last.then(start, start);
    waiting = true;
    return last;
  };
}
