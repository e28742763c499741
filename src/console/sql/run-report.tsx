/** Each statement of the latest run, with what became of it. */
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { StatementReply } from '../../common/console-api.ts';
import { plural, showDuration } from '../format.ts';
import { Badge, Empty, Problem } from '../parts/notes.tsx';
import { withEditorLines } from './failure-place.ts';
import { type Outcome, outcomeOf } from './outcome.ts';
import { isPlan, Result } from './result.tsx';
import type { Run } from './use-runs.ts';

/** A script's other results are drawn when they are asked for. */
const OPEN_RESULTS = 5;

const TONES: Partial<Record<Outcome, 'good' | 'wait' | 'bad'>> = {
  done: 'good',
  running: 'wait',
  unknown: 'wait',
  failed: 'bad',
  cancelled: 'bad',
  'rolled back': 'bad',
};

function summaryOf({ table, affectedRows, figures }: StatementReply): string {
  const time = showDuration(figures.duration_ms);
  if (table && !isPlan(table)) return `${table.isCut ? 'First ' : ''}${plural(table.rowCount, 'row')} in ${time}`;
  return affectedRows === undefined ? time : `${plural(affectedRows, 'row')} affected in ${time}`;
}

function problemOf({ statements, end, isOutOfTouch }: Run): string | undefined {
  if (isOutOfTouch) return 'The outcome is unknown until the FE answers again. Nothing will be sent twice.';
  if (!end?.failure) return undefined;
  const { failure, failedAt = -1, isUnknown } = end;
  const line = statements[failedAt]?.excerpt?.line;
  const message = line ? withEditorLines(failure, line) : failure.message;
  const which = `Statement ${failedAt + 1}${line && failure.code !== 'SYNTAX' ? `, at line ${line}` : ''}: `;
  const doubt = isUnknown ? '. Whether it took effect is unknown, so check before you run it again' : '';
  return (failedAt >= 0 && statements.length > 1 ? which : '') + message + doubt;
}

/** Since it was first shown. */
function Elapsed(): JSX.Element {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const startedAtMs = Date.now();
    const timer = setInterval(() => setSeconds(Math.round((Date.now() - startedAtMs) / 1000)), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span class="muted">{seconds > 0 && showDuration(1000 * seconds)}</span>;
}

function StatementReport({ run, index, isOpenAtFirst }: { run: Run; index: number; isOpenAtFirst: boolean }) {
  const [choice, setChoice] = useState<boolean>();
  const outcome = outcomeOf(index, run);
  const result = run.results[index];
  const hasDetail = result !== undefined && (result.table !== undefined || result.figures.cpu_ms > 0);
  const isOpen = hasDetail && (choice ?? isOpenAtFirst);
  return (
    <li aria-label={`Statement ${index + 1}`}>
      <header>
        <Badge tone={TONES[outcome]}>{outcome}</Badge>
        <code title={result && `Query ${result.figures.query_id}`}>{run.statements[index]?.label}</code>
        {result && <span class="muted">{summaryOf(result)}</span>}
        {outcome === 'running' && run.statements[index]?.excerpt && <Elapsed />}
        {hasDetail && (
          <button type="button" class="small" aria-expanded={isOpen} onClick={() => setChoice(!isOpen)}>
            {isOpen ? 'Hide' : 'Show'}
          </button>
        )}
      </header>
      {result?.info && <p class="note">{result.info}</p>}
      {isOpen && <Result result={result} />}
    </li>
  );
}

export function RunReport({ run }: { run: Run }): JSX.Element {
  const problem = problemOf(run);
  const open = run.results.flatMap(({ table }, index) => (table ? [index] : [])).slice(0, OPEN_RESULTS);
  return (
    <>
      {problem && <Problem message={problem} />}
      {run.statements.length === 0 ? (
        <Empty>There was no statement to run.</Empty>
      ) : (
        <ol class="card statements" aria-label="Statements" aria-busy={!run.end}>
          {run.statements.map((_, index) => (
            <StatementReport key={`${run.id} ${index}`} run={run} index={index} isOpenAtFirst={open.includes(index)} />
          ))}
        </ol>
      )}
    </>
  );
}
