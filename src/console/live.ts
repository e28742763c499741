/** Keeps the views that a page shows up to date. */
import { useEffect, useState } from 'preact/hooks';
import type { Failure, Identity, ViewName, ViewReply } from '../common/console-api.ts';
import type { BulkheadError } from '../common/errors.ts';
import { call } from './api.ts';

export const POLL_MS = 2000;
/** Without it, an FE that hangs would leave old figures on show as if they were live. */
const TIMEOUT_MS = 10_000;
const HISTORY_MS = 5 * 60_000;

/** By column name. NULL is ''. */
export type Row = Readonly<Record<string, string>>;

export interface View {
  rows: Row[];
  isCut?: boolean;
  failure?: Failure;
}

/** The `activity` view at one moment. */
export interface Sample {
  atMs: number;
  rows: Row[];
}

export interface Live {
  identity?: Identity;
  views: Partial<Record<ViewName, View>>;
  /** Oldest first. */
  history: Sample[];
  /** Why the latest poll failed. The rest is then as the one before left it. */
  failure?: Failure;
}

export function viewOf(reply: ViewReply): View {
  if ('failure' in reply) return { rows: [], failure: reply.failure };
  const rowOf = (values: (string | null)[]): Row =>
    Object.fromEntries(reply.columns.map(({ name }, index) => [name, values[index] ?? '']));
  return { rows: reply.rows.map(rowOf), isCut: reply.isCut };
}

/** `activity` is always read, so that the charts go on while another page is open. */
async function poll(names: readonly ViewName[]): Promise<(before: Live) => Live> {
  const reply = await call('views', { names: ['activity', ...names] }, AbortSignal.timeout(TIMEOUT_MS));
  const views = Object.fromEntries(Object.entries(reply.views).map(([name, view]) => [name, viewOf(view)]));
  const sample = { atMs: Date.now(), rows: views.activity?.rows ?? [] };
  return (before) => ({
    identity: reply.identity,
    views: { ...before.views, ...views },
    history: [...before.history.filter(({ atMs }) => atMs > sample.atMs - HISTORY_MS), sample],
  });
}

/** Polls while the tab is visible, one request at a time. Also gives the function that polls at once. */
export function useLive(names: readonly ViewName[]): [Live, () => void] {
  const [live, setLive] = useState<Live>({ views: {}, history: [] });
  const [restarts, setRestarts] = useState(0);
  const restart = (): void => setRestarts((count) => count + 1);

  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isStopped = false;
    const failed = (failure: BulkheadError) => (before: Live) => ({ ...before, failure });
    const repeat = async (): Promise<void> => {
      if (document.hidden) return;
      const update = await poll(names).catch(failed);
      if (isStopped) return;
      setLive(update);
      timer = setTimeout(repeat, POLL_MS);
    };
    void repeat();
    document.addEventListener('visibilitychange', restart);
    return () => {
      isStopped = true;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', restart);
    };
  }, [names, restarts]);
  return [live, restart];
}
