/** A tab's runs, one after another, each in the session that the last one left. */
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Place, RunRequest } from '../../common/console-api.ts';
import { splitScript } from '../../fe/sql/split-script.ts';
import { redactSql } from '../../fe/state/session/redact.ts';
import { call } from '../api.ts';
import { keep, recall } from '../kept.ts';
import type { Excerpt } from './editor/editor.ts';
import { followRun, type Progress } from './follow-run.ts';

export interface Statement {
  /** Its start, without secrets. */
  label: string;
  /** Absent after a reload, and for a statement that was not typed. */
  excerpt?: Excerpt;
}

export interface Run extends Progress {
  id: string;
  statements: readonly Statement[];
  isCancelling?: boolean;
}

/** With `labels`, its end has not been seen. */
type KeptRun = Pick<RunRequest, 'id' | 'after'> & { labels?: string[] };
type Script = NonNullable<RunRequest['script']>;

export interface Runs {
  run?: Run;
  /** Undefined while that is not known. */
  place?: Place;
  isBusy: boolean;
  /** `source` is where in the editor the script is. */
  start(script: Script, source?: Excerpt): void;
  cancel(): void;
}

const LABEL_LENGTH = 200;

/** `crypto.randomUUID` is only for pages that came by HTTPS. */
const newId = (): string => crypto.getRandomValues(new Uint32Array(3)).join('-');

function statementsOf(sql: string, source: Excerpt | undefined): Statement[] {
  let [counted, line] = [0, source?.line ?? 1];
  return splitScript(sql).map(({ from, to }) => {
    line += sql.slice(counted, from).split('\n').length - 1;
    counted = from;
    const text = sql.slice(from, to);
    const label = redactSql(text, 10 * LABEL_LENGTH).replace(/\s+/g, ' ');
    return { label: label.slice(0, LABEL_LENGTH), excerpt: source && { text, from: source.from + from, line } };
  });
}

export function useRuns(): Runs {
  const [run, setRun] = useState<Run>();
  const [place, setPlace] = useState<Place | undefined>(recall('run') ? undefined : {});
  const [leaving] = useState(() => new AbortController());
  // Unlike state, this is set before the next click.
  const current = useRef<KeptRun>(undefined);
  const [isBusy, setBusy] = useState(false);

  const follow = async (kept: KeptRun, statements: Statement[] | undefined, script?: Script): Promise<void> => {
    const { id, after } = kept;
    current.current = kept;
    keep('run', kept);
    setBusy(true);
    setRun(statements && { id, statements, results: [] });
    await followRun({ id, after, script }, leaving.signal, (progress) => {
      setRun((before) => statements && { id, statements, isCancelling: before?.isCancelling, ...progress });
      if (!progress.wasRefused) setPlace(progress.isOutOfTouch ? undefined : progress.place);
      if (!progress.end) return;
      const last = progress.wasRefused ? after : id;
      keep('run', last && { id: last });
      current.current = undefined;
      setBusy(false);
    });
  };
  useEffect(() => {
    const kept = recall<KeptRun>('run');
    const statements = kept?.labels?.map((label) => ({ label }));
    if (kept && !current.current) void follow(kept, statements);
    return () => leaving.abort();
  }, []);

  const start: Runs['start'] = (script, source) => {
    // It starts only in a database that the page has shown.
    if (current.current || !place) return;
    const statements = statementsOf(script.sql, source);
    const labels = statements.map(({ label }) => label);
    void follow({ id: newId(), after: recall<KeptRun>('run')?.id, labels }, statements, script);
  };
  const cancel = (): void => {
    if (!current.current) return;
    const { id, after } = current.current;
    const show = (isCancelling: boolean): void => setRun((now) => (now?.id === id ? { ...now, isCancelling } : now));
    show(true);
    call('run', { id, after, seen: 0, cancel: true }).catch(() => show(false));
  };
  return { run, place, isBusy: isBusy || !place, start, cancel };
}
