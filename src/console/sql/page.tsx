import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { bareDatabase, catalogOf } from '../../fe/sql/catalog-names.ts';
import { quoteName } from '../../fe/sql/names.ts';
import { keep, recall } from '../kept.ts';
import { Empty } from '../parts/notes.tsx';
import { Schema } from '../schema.ts';
import { storableDraft } from './draft.ts';
import { type Action, Editor } from './editor/editor.ts';
import { failurePlace } from './failure-place.ts';
import { RunReport } from './run-report.tsx';
import { SchemaBrowser } from './schema-browser.tsx';
import { Toolbar } from './toolbar.tsx';
import { type Run, useRuns } from './use-runs.ts';

const KEYS = (
  <Empty>
    <kbd>Ctrl-Enter</kbd> runs the selection, or all. <kbd>Alt-Enter</kbd> runs the statement at the cursor, and{' '}
    <kbd>Ctrl-Shift-Enter</kbd> profiles it. <kbd>Tab</kbd> completes a name.
  </Empty>
);

const mayChangeNames = ({ statements }: Run): boolean =>
  statements.some(({ label }) => /\b(?:create|drop|alter|rename|recover|grant|revoke)\b/i.test(label));

export function SqlPage({ isShown }: { isShown: boolean }): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>(null);
  const [refreshes, setRefreshes] = useState(0);
  const [hasSelection, setHasSelection] = useState(false);
  const [isLong, setLong] = useState(false);
  const runs = useRuns();
  const { run, place } = runs;
  const [catalog, database] = [catalogOf(place?.database), bareDatabase(place?.database)];
  const schema = useMemo(() => new Schema(catalog), [catalog, refreshes]);
  const refresh = (): void => setRefreshes((count) => count + 1);

  const act = (action: Action): void => {
    const source = editor.current?.excerpt(action === 'run' ? 'all' : 'statement');
    if (source) runs.start({ sql: source.text, isProfile: action === 'profile', isLong }, source);
  };
  // The editor is made once, and outlives these values.
  const latest = useRef({ act, schema, database });
  latest.current = { act, schema, database };
  useLayoutEffect(() => {
    const made = new Editor(host.current as HTMLElement, {
      text: recall('draft') ?? '',
      names: () => latest.current,
      onAction: (action) => latest.current.act(action),
      onEdit: (text) => keep('draft', storableDraft(text)),
      onSelect: setHasSelection,
    });
    editor.current = made;
    return () => made.destroy();
  }, []);
  useLayoutEffect(() => void (isShown && editor.current?.focus()), [isShown]);
  useEffect(() => {
    const { failure, failedAt = -1 } = run?.end ?? {};
    const failed = run?.statements[failedAt]?.excerpt;
    if (failure && failed) editor.current?.mark(failed, failurePlace(failure, failed.text));
    else editor.current?.unmark();
    if (run?.end && mayChangeNames(run)) refresh();
  }, [run?.id, run?.end]);
  const report = useMemo(() => (run ? <RunReport run={run} /> : KEYS), [run]);

  return (
    <div class="workbench">
      <SchemaBrowser
        schema={schema}
        database={database}
        onInsert={(text) => editor.current?.insert(text)}
        onUse={(name) => runs.start({ sql: `USE ${quoteName(name)}` })}
        onRefresh={refresh}
      />
      <div class="stack">
        <section class="card editor">
          <div class="text" ref={host} />
          <Toolbar runs={runs} hasSelection={hasSelection} isLong={isLong} onLong={setLong} onAction={act} />
        </section>
        {report}
      </div>
    </div>
  );
}
