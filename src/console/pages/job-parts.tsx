/** What the tables of loads, exports and jobs have in common. */
import type { JSX } from 'preact';
import type { Row } from '../live.ts';
import type { Column } from '../parts/data-table.tsx';
import { Badge } from '../parts/notes.tsx';
import { DialogButton, StatementDialog } from '../parts/statement-dialog.tsx';

const GOOD = /^(?:RUNNING|ACTIVE|LOADING|EXPORTING|FINISHED|SUCCESS)$/;
const BAD = /^(?:CANCELL?ED|FAILED)$/;

export function stateColumn(heading: string, column: string): Column<Row> {
  const cell = ({ [column]: state }: Row) =>
    state && (
      <Badge tone={GOOD.test(state) ? 'good' : BAD.test(state) ? 'bad' : 'wait'}>
        {state.toLowerCase().replace('need_schedule', 'waiting')}
      </Badge>
    );
  return [heading, cell, undefined, (row) => row[column]];
}

export function errorColumn(heading: string, column: string): Column<Row> {
  const cell = ({ [column]: error }: Row) =>
    error && (
      <span class="clamped" title={error}>
        {error}
      </span>
    );
  return [heading, cell, 'wide', (row) => row[column]];
}

const DONE = { Pause: 'paused', Resume: 'resumed', Cancel: 'cancelled' };

/** Runs the verb on `target`, which is the rest of the statement. */
export function ActionButton(props: { verb: keyof typeof DONE; subject: string; target: string }): JSX.Element {
  const { verb, subject, target } = props;
  const dialog = (
    <StatementDialog
      title={`${verb} ${subject}?`}
      verb={verb === 'Cancel' ? 'Cancel it' : verb}
      statements={[`${verb.toUpperCase()} ${target}`]}
      done={`${subject} was ${DONE[verb]}.`}
      isDestructive={verb === 'Cancel'}
    />
  );
  return <DialogButton text={verb} subject={subject} dialog={dialog} />;
}
