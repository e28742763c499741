import type { ComponentChildren, JSX } from 'preact';
import { VIEWS, type ViewName } from '../../common/console-api.ts';
import { useConsole } from '../context.ts';
import type { Row, View } from '../live.ts';
import { Empty, Problem } from './notes.tsx';

interface SectionProps {
  title: string;
  view: ViewName;
  /** Shown when the view has no rows. */
  empty: ComponentChildren;
  action?: ComponentChildren;
  children: (rows: Row[]) => ComponentChildren;
}

function contentOf(view: View | undefined, { empty, children }: SectionProps): ComponentChildren {
  if (!view) return <Empty>Loading…</Empty>;
  if (view.failure?.code.endsWith('_DENIED')) return <Empty>{view.failure.message}</Empty>;
  if (view.failure) return <Problem message={view.failure.message} />;
  return view.rows.length === 0 ? <Empty>{empty}</Empty> : children(view.rows);
}

/** One view, under the statement that gives the same to a MySQL client. */
export function Section(props: SectionProps): JSX.Element {
  const view = useConsole().views[props.view];
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <code class="source">{VIEWS[props.view].replace('SELECT * FROM ', '')}</code>
        {props.action}
      </header>
      {contentOf(view, props)}
      {view?.isCut && <Empty>There are more rows than the console shows.</Empty>}
    </section>
  );
}
