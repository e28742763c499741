import type { JSX } from 'preact';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import { showBytes, showCount } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Section } from '../parts/section.tsx';
import { ActionButton, errorColumn, stateColumn } from './job-parts.tsx';
import { ScheduledJobs } from './scheduled-jobs.tsx';

const hasEnded = ({ STATE = '' }: Row): boolean => ['STOPPED', 'CANCELLED', 'FINISHED'].includes(STATE);

function PauseButton({ DB_NAME = '', JOB_NAME = '', STATE }: Row): JSX.Element {
  const target = `ROUTINE LOAD FOR ${quoteName(DB_NAME)}.${quoteName(JOB_NAME)}`;
  return <ActionButton verb={STATE === 'PAUSED' ? 'Resume' : 'Pause'} subject={JOB_NAME} target={target} />;
}

/** `choose` gives the condition that finds a row's job alone. */
function cancelColumn(kind: 'LOAD' | 'EXPORT', choose: (row: Row) => string): Column<Row> {
  const button = (row: Row): JSX.Element => {
    const target = `${kind} FROM ${quoteName(row.DB_NAME ?? '')} WHERE ${choose(row)}`;
    return <ActionButton verb="Cancel" subject={row.LABEL ?? ''} target={target} />;
  };
  return ['Actions', (row) => !hasEnded(row) && button(row), 'actions'];
}

const countOf = ({ STATISTIC = '{}' }: Row, name: string): number | undefined => JSON.parse(STATISTIC)[name];

const PROGRESS_COLUMN = figure<Row>(
  'Done',
  (row) => row.PROGRESS,
  (percent) => `${percent}%`,
);

const ROUTINE_COLUMNS: Column<Row>[] = [
  ['Job', (row) => `${row.DB_NAME}.${row.JOB_NAME}`],
  ['Table', (row) => row.TABLE_NAME],
  stateColumn('State', 'STATE'),
  ['Workload group', (row) => row.WORKLOAD_GROUP],
  figure('Lag, messages', (row) => row.TOTAL_LAG, showCount),
  figure('Rows loaded', (row) => countOf(row, 'loadedRows'), showCount),
  figure('Bad rows', (row) => countOf(row, 'errorRows'), showCount),
  [
    'Cause, and the latest bad rows',
    ({ REASON_OF_STATE_CHANGED, OTHER_MSG }) =>
      (REASON_OF_STATE_CHANGED || OTHER_MSG) && (
        <>
          {REASON_OF_STATE_CHANGED}
          <small class="clamped" title={OTHER_MSG}>
            {OTHER_MSG}
          </small>
        </>
      ),
    'wide',
  ],
  ['Actions', (row) => !hasEnded(row) && <PauseButton {...row} />, 'actions'],
];

const BROKER_COLUMNS: Column<Row>[] = [
  ['Label', (row) => `${row.DB_NAME}.${row.LABEL}`],
  ['Tables', (row) => row.TABLE_NAMES],
  stateColumn('State', 'STATE'),
  ['User', (row) => row.USER],
  ['Began', (row) => row.CREATE_TIME],
  PROGRESS_COLUMN,
  figure('Rows loaded', (row) => row.LOADED_ROWS, showCount),
  figure('Bad rows', (row) => row.BAD_ROWS, showCount),
  errorColumn('Error', 'ERROR_MSG'),
  cancelColumn('LOAD', ({ LABEL = '' }) => `LABEL = ${quoteText(LABEL)}`),
];

const EXPORT_COLUMNS: Column<Row>[] = [
  [
    'Table',
    (row) => (
      <>
        {row.DB_NAME}.{row.TABLE_NAME}
        <small>{row.LABEL}</small>
      </>
    ),
    undefined,
    (row) => `${row.DB_NAME}.${row.TABLE_NAME}`,
  ],
  ['To', (row) => row.PATH, 'wide'],
  stateColumn('State', 'STATE'),
  ['Began', (row) => row.CREATE_TIME],
  PROGRESS_COLUMN,
  figure('Rows', (row) => row.ROWS, showCount),
  figure('Size', (row) => row.BYTES, showBytes),
  errorColumn('Error', 'ERROR_MSG'),
  cancelColumn('EXPORT', ({ JOB_ID }) => `ID = ${JOB_ID}`),
];

/** Those that have not ended come first, and then the newest. */
const tableOf =
  (columns: Column<Row>[]) =>
  (rows: Row[]): JSX.Element => {
    const items = rows.toSorted(
      (left, right) => Number(hasEnded(left)) - Number(hasEnded(right)) || Number(right.JOB_ID) - Number(left.JOB_ID),
    );
    return <DataTable columns={columns} items={items} keyOf={(row) => row.JOB_ID} />;
  };

export function LoadsPage(): JSX.Element {
  return (
    <>
      <Section title="Routine Loads" view="routineLoads" empty="There is no Routine Load that you may see.">
        {tableOf(ROUTINE_COLUMNS)}
      </Section>
      <ScheduledJobs />
      <Section title="Broker Loads" view="brokerLoads" empty="There is no Broker Load that you may see.">
        {tableOf(BROKER_COLUMNS)}
      </Section>
      <Section title="Exports" view="exports" empty="There is no export that you may see.">
        {tableOf(EXPORT_COLUMNS)}
      </Section>
    </>
  );
}
