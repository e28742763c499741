import type { ComponentChildren, JSX } from 'preact';
import type { Row, View } from '../live.ts';
import { Empty, Problem } from './notes.tsx';

interface AnswerProps {
  view: View | undefined;
  empty: string;
  children: (rows: Row[]) => ComponentChildren;
}

/** The rows of `useAnswer`, or why there are none. */
export function Answer({ view, empty, children }: AnswerProps): JSX.Element {
  if (!view) return <Empty>Loading…</Empty>;
  if (view.failure) return <Problem message={view.failure.message} />;
  return (
    <>
      {view.rows.length === 0 ? <Empty>{empty}</Empty> : children(view.rows)}
      {view.isCut && <Empty>There are more rows than the console shows.</Empty>}
    </>
  );
}

/** As Section, for a statement that is not polled. */
export function AnswerSection(props: { title: string; source: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <code class="source" title={props.source}>
          {props.source}
        </code>
      </header>
      {props.children}
    </section>
  );
}
