import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Failure, ScriptReply } from '../../common/console-api.ts';
import { call } from '../api.ts';
import { Empty, Problem } from '../parts/notes.tsx';
import { StatementResult } from './sql-result.tsx';

const CANCELLED: Failure = {
  code: 'CANCELLED',
  message: 'Cancelled. Statements that had already ended are not undone.',
};

function Reply({ results, failure }: ScriptReply): JSX.Element {
  return (
    <>
      {failure && (
        <Problem message={(results.length > 0 ? `Statement ${results.length + 1}: ` : '') + failure.message} />
      )}
      {results.length === 0 && !failure && <Empty>There was no statement to run.</Empty>}
      {results.map((result) => (
        <StatementResult key={result.figures.query_id} {...result} />
      ))}
    </>
  );
}

/** By account, so that what was typed is still there after a new login. */
const drafts = new Map<string, string>();

export function SqlPage({ account, isShown }: { account: string; isShown: boolean }): JSX.Element {
  const editor = useRef<HTMLTextAreaElement>(null);
  const running = useRef<AbortController>(null);
  const [isRunning, setRunning] = useState(false);
  const [reply, setReply] = useState<ScriptReply>();
  const [box, setBox] = useState<ScriptReply['box']>();
  useEffect(() => void (isShown && editor.current?.focus()), [isShown]);
  useEffect(() => () => running.current?.abort(), []);

  const run = async (mode: 'box' | 'profile'): Promise<void> => {
    if (running.current) return;
    const { value, selectionStart, selectionEnd } = editor.current as HTMLTextAreaElement;
    const sql = value.slice(selectionStart, selectionEnd) || value;
    running.current = new AbortController();
    const { signal } = running.current;
    setRunning(true);
    setReply(undefined);
    const failed = (failure: Failure): ScriptReply => ({
      results: [],
      failure: signal.aborted ? CANCELLED : failure,
      box,
    });
    const answer = await call('sql', { sql, mode, boxId: box?.id }, signal).catch(failed);
    setReply(answer);
    setBox(answer.box);
    running.current = null;
    setRunning(false);
  };
  const runOnShortcut = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void run(event.shiftKey ? 'profile' : 'box');
  };
  // Each poll renders this page again, and a result can have a great many cells.
  const results = useMemo(() => reply && <Reply {...reply} />, [reply]);

  return (
    <>
      <section class="card editor">
        <textarea
          ref={editor}
          defaultValue={drafts.get(account)}
          onInput={({ currentTarget }) => drafts.set(account, currentTarget.value)}
          aria-label="SQL"
          placeholder="SHOW DATABASES"
          rows={7}
          spellcheck={false}
          onKeyDown={runOnShortcut}
        />
        <footer>
          <button type="button" class="primary" aria-busy={isRunning} onClick={() => run('box')}>
            Run
          </button>
          <button type="button" aria-busy={isRunning} onClick={() => run('profile')}>
            Profile
          </button>
          {isRunning && (
            <button type="button" class="danger" onClick={() => running.current?.abort()}>
              Cancel
            </button>
          )}
          {box?.database && <code title="The current database">USE {box.database}</code>}
          <span class="muted">
            <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the selection, or all. With <kbd>Shift</kbd> it profiles.
          </span>
        </footer>
      </section>
      {isRunning && <Empty>Running…</Empty>}
      {results}
    </>
  );
}
