import type { JSX } from 'preact';
import { quoteName } from '../../fe/sql/names.ts';
import { showCount } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable } from '../parts/data-table.tsx';
import { Badge } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { DialogButton, StatementDialog } from '../parts/statement-dialog.tsx';

const hasEnded = ({ STATE }: Row): boolean => STATE === 'STOPPED' || STATE === 'CANCELLED';

function PauseButton({ DB_NAME = '', JOB_NAME = '', STATE }: Row): JSX.Element {
  const verb = STATE === 'PAUSED' ? 'Resume' : 'Pause';
  const dialog = (
    <StatementDialog
      title={`${verb} ${JOB_NAME}?`}
      verb={verb}
      statements={[`${verb.toUpperCase()} ROUTINE LOAD FOR ${quoteName(DB_NAME)}.${quoteName(JOB_NAME)}`]}
      done={`${JOB_NAME} was ${verb.toLowerCase()}d.`}
    />
  );
  return <DialogButton text={verb} subject={JOB_NAME} dialog={dialog} />;
}

const countOf = ({ STATISTIC = '{}' }: Row, name: string): string => showCount(`${JSON.parse(STATISTIC)[name]}`);

const COLUMNS: Column<Row>[] = [
  ['Job', (row) => `${row.DB_NAME}.${row.JOB_NAME}`],
  ['Table', (row) => row.TABLE_NAME],
  [
    'State',
    ({ STATE }) => (
      <Badge tone={STATE === 'RUNNING' ? 'good' : STATE === 'CANCELLED' ? 'bad' : 'wait'}>
        {STATE?.toLowerCase().replace('need_schedule', 'waiting')}
      </Badge>
    ),
  ],
  ['Workload group', (row) => row.WORKLOAD_GROUP],
  ['Lag, messages', (row) => showCount(row.TOTAL_LAG), 'number'],
  ['Rows loaded', (row) => countOf(row, 'loadedRows'), 'number'],
  ['Bad rows', (row) => countOf(row, 'errorRows'), 'number'],
  [
    'Cause, and the latest bad rows',
    ({ REASON_OF_STATE_CHANGED, OTHER_MSG }) => (
      <>
        {REASON_OF_STATE_CHANGED}
        <small class="clipped" title={OTHER_MSG}>
          {OTHER_MSG}
        </small>
      </>
    ),
    'wide',
  ],
  ['Actions', (row) => !hasEnded(row) && <PauseButton {...row} />, 'actions'],
];

export function LoadsPage(): JSX.Element {
  const inOrder = (rows: readonly Row[]): Row[] =>
    rows.toSorted((left, right) => Number(hasEnded(left)) - Number(hasEnded(right)));
  return (
    <Section title="Routine Loads" view="routineLoads" empty="There is no Routine Load that you may see.">
      {(rows) => <DataTable columns={COLUMNS} items={inOrder(rows)} keyOf={(row) => row.JOB_ID} />}
    </Section>
  );
}
