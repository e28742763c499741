/** For what a page reads when it is asked to, and not at each poll. */
import { useEffect, useState } from 'preact/hooks';
import type { ScriptReply } from '../common/console-api.ts';
import type { BulkheadError } from '../common/errors.ts';
import { call } from './api.ts';
import { type View, viewOf } from './live.ts';

/** The statements that this page has run for itself, which are of no interest in the history. */
export const ownQueryIds = new Set<string>();

export function noteOwn(results: ScriptReply['results']): void {
  for (const { figures } of results) ownQueryIds.add(figures.query_id);
}

async function ask(sql: string, signal: AbortSignal): Promise<View> {
  const { results, failure } = await call('sql', { sql, mode: 'form' }, signal).catch(
    (failure: BulkheadError): ScriptReply => ({ results: [], failure }),
  );
  noteOwn(results);
  const table = results[0]?.table;
  return table ? viewOf(table) : { rows: [], failure };
}

/** Undefined until this statement has answered. It runs again, keeping its last answer on show, when `round` changes. */
export function useAnswer(sql: string | undefined, round: unknown = 0): View | undefined {
  const [answer, setAnswer] = useState<{ sql: string; view: View }>();
  useEffect(() => {
    if (sql === undefined) return;
    const left = new AbortController();
    void ask(sql, left.signal).then((view) => left.signal.aborted || setAnswer({ sql, view }));
    return () => left.abort();
  }, [sql, round]);
  return answer && answer.sql === sql ? answer.view : undefined;
}
