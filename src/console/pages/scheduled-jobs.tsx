/** Materialized views and scheduled statements, with their runs. */
import type { JSX } from 'preact';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import { useAnswer } from '../answer.ts';
import { showCount, showDuration } from '../format.ts';
import type { Row } from '../live.ts';
import { Answer } from '../parts/answer-section.tsx';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { Section } from '../parts/section.tsx';
import { DialogButton } from '../parts/statement-dialog.tsx';
import { ActionButton, errorColumn, stateColumn } from './job-parts.tsx';

const SHOWN_RUNS = 50;

const isView = ({ KIND }: Row): boolean => KIND === 'MATERIALIZED VIEW';
const nameOf = (row: Row): string => (isView(row) ? `${row.DATABASE}.${row.NAME}` : (row.NAME ?? ''));

const RUN_COLUMNS: Column<Row>[] = [
  ['Began', (row) => row.StartTime || `asked for at ${row.CreateTime}`],
  stateColumn('Outcome', 'Status'),
  figure('Time', (row) => row.DurationMs, showDuration),
  figure('Rows', (row) => row.Rows, showCount),
  errorColumn('Error', 'ErrorMsg'),
];

/** It takes binding the view's query, which is too much for each poll. */
function Freshness({ DATABASE = '', JOB_ID }: Row): JSX.Element | null {
  const source = `mv_infos('database' = ${quoteText(DATABASE)})`;
  const [row] =
    useAnswer(`SELECT SyncWithBaseTables, SchemaChangeDetail FROM ${source} WHERE Id = ${JOB_ID}`)?.rows ?? [];
  if (!row) return null;
  if (row.SyncWithBaseTables === '1') return <p class="note good">It is up to date with its tables.</p>;
  return <p class="note wait">{row.SchemaChangeDetail || 'It may be behind its tables.'}</p>;
}

function RunsDialog({ job }: { job: Row }): JSX.Element {
  const runs = useAnswer(`SELECT TaskId, Status, CreateTime, StartTime, DurationMs, \`Rows\`, ErrorMsg
    FROM tasks('type' = '${isView(job) ? 'mv' : 'insert'}') WHERE JobId = ${job.JOB_ID} ORDER BY TaskId DESC LIMIT ${SHOWN_RUNS}`);
  return (
    <Dialog title={`Runs of ${nameOf(job)}`} buttons={null}>
      {isView(job) && <Freshness {...job} />}
      <Answer view={runs} empty="It has not run yet.">
        {(rows) => <DataTable columns={RUN_COLUMNS} items={rows} keyOf={(row) => row.TaskId} />}
      </Answer>
    </Dialog>
  );
}

function Actions({ job, all }: { job: Row; all: readonly Row[] }): JSX.Element {
  const { DATABASE = '', NAME = '', JOB_ID = '', STATE } = job;
  const subject = nameOf(job);
  const verb = STATE === 'PAUSED' ? 'Resume' : 'Pause';
  // Several users' jobs can have one name.
  const isShared = all.some((other) => other !== job && !isView(other) && other.NAME === NAME);
  const target = isView(job)
    ? `MATERIALIZED VIEW JOB ON ${quoteName(DATABASE)}.${quoteName(NAME)}`
    : `JOB WHERE jobName = ${quoteText(isShared ? JOB_ID : NAME)}`;
  return (
    <>
      <DialogButton text="Runs" subject={`of ${subject}`} dialog={<RunsDialog job={job} />} />
      {(STATE === 'PAUSED' || STATE === 'ACTIVE') && <ActionButton verb={verb} subject={subject} target={target} />}
    </>
  );
}

const columnsOf = (all: readonly Row[]): Column<Row>[] => [
  [
    'Name',
    (row) => (
      <>
        {nameOf(row)}
        <small>
          {isView(row) ? 'View' : 'Job'} of {row.CREATOR || 'a dropped user'}
        </small>
      </>
    ),
    undefined,
    nameOf,
  ],
  stateColumn('State', 'STATE'),
  [
    'Schedule',
    (row) =>
      row.SCHEDULE?.replace(/ STARTS '[^']*'/, '')
        .replace(/^COMMIT$/, 'ON COMMIT')
        .toLowerCase(),
  ],
  ['Next run', (row) => row.NEXT_RUN_TIME],
  ['Last run', (row) => row.LAST_RUN_TIME],
  stateColumn('Outcome', 'LAST_RUN_STATE'),
  figure('Failed runs', (row) => row.FAILED_RUNS, showCount),
  errorColumn('Error', 'LAST_RUN_ERROR'),
  ['Actions', (row) => <Actions job={row} all={all} />, 'actions'],
];

export function ScheduledJobs(): JSX.Element {
  return (
    <Section
      title="Materialized views and scheduled jobs"
      view="scheduledJobs"
      empty="There is no materialized view or job that you may see."
    >
      {(rows) => <DataTable columns={columnsOf(rows)} items={rows} keyOf={(row) => row.JOB_ID} />}
    </Section>
  );
}
