import type { Cells, Place, RunRequest, ScriptEnd, StatementReply } from '../../common/console-api.ts';
import type { BulkheadError } from '../../common/errors.ts';
import { call, NoAnswer } from '../api.ts';

const RETRY_MS = 1000;
/** The FE answers within seconds, even if only to say that the script still runs. */
const TIMEOUT_MS = 20_000;

export interface Progress {
  results: readonly StatementReply[];
  end?: ScriptEnd;
  place?: Place;
  /** The FE has not answered lately, so it may have got further. */
  isOutOfTouch?: boolean;
  /** The FE turned the request away, and the session is as it was. */
  wasRefused?: boolean;
}

/** Sends the script once, and asks after it until it has ended. With no script, it takes up a run that was begun. */
export async function followRun(
  request: Omit<RunRequest, 'seen'>,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<void> {
  let { script } = request;
  let progress: Progress = { results: [] };
  let pages: Cells[][] = [];
  let seen = 0;
  while (!progress.end && !signal.aborted) {
    try {
      const patience = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
      const { parts, end, place } = await call('run', { ...request, script, seen }, patience);
      const results = [...progress.results];
      for (const part of parts) {
        if (Array.isArray(part)) pages.push(part);
        else {
          results.push({ ...part, table: part.table && { ...part.table, rows: [...pages, part.table.rows].flat() } });
          pages = [];
        }
      }
      seen += parts.length;
      progress = { results, end, place };
    } catch (error) {
      const wasRefused = script !== undefined && !(error instanceof NoAnswer);
      progress = wasRefused
        ? { results: [], end: { failure: error as BulkheadError }, wasRefused }
        : { ...progress, isOutOfTouch: true };
    }
    script = undefined;
    if (!signal.aborted) report(progress);
    if (progress.isOutOfTouch) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
