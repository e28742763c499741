import type { JSX } from 'preact';
import { quoteText } from '../../fe/sql/names.ts';
import { useConsole } from '../context.ts';
import { showBytes, showCount, showDuration } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Badge } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { DialogButton, StatementDialog } from '../parts/statement-dialog.tsx';
import { QueryDialog } from './query-dialog.tsx';
import { QueryHistory, STATEMENT_COLUMN } from './query-history.tsx';

function KillButton({ QUERY_ID: id = '', USER, SQL }: Row): JSX.Element {
  const dialog = (
    <StatementDialog
      title={`Kill this query of ${USER}?`}
      verb="Kill"
      statements={[`KILL QUERY ${quoteText(id)}`]}
      done="The query was killed."
      isDestructive
    >
      <pre>{SQL}</pre>
    </StatementDialog>
  );
  return <DialogButton text="Kill" subject={`query ${id}`} dialog={dialog} />;
}

/** A BE reports about once a second, so a young query has no figures yet. */
const reported = (row: Row, column: string): string | undefined => (Number(row.CPU_MS) > 0 ? row[column] : undefined);

function Actions(row: Row): JSX.Element {
  return (
    <>
      {row.QUERY_STATUS === 'RUNNING' && (
        <DialogButton text="Profile" subject={`of query ${row.QUERY_ID}`} dialog={<QueryDialog row={row} />} />
      )}
      <KillButton {...row} />
    </>
  );
}

const COLUMNS: Column<Row>[] = [
  [
    'State',
    (row) => (row.QUERY_STATUS === 'RUNNING' ? <Badge tone="good">running</Badge> : <Badge tone="wait">queued</Badge>),
    undefined,
    (row) => row.QUERY_STATUS,
  ],
  ['User', (row) => row.USER],
  ['Compute group', (row) => row.COMPUTE_GROUP],
  ['Workload group', (row) => row.WORKLOAD_GROUP],
  STATEMENT_COLUMN,
  figure('Time', (row) => row.QUERY_TIME_MS, showDuration),
  figure('CPU', (row) => reported(row, 'CPU_MS'), showDuration),
  figure('Peak memory', (row) => reported(row, 'PEAK_MEMORY_BYTES'), showBytes),
  figure('Rows read', (row) => reported(row, 'SCAN_ROWS'), showCount),
  ['Actions', (row) => <Actions {...row} />, 'actions'],
];

export function QueriesPage(): JSX.Element {
  const whose = useConsole().identity?.isAdmin ? 'No query' : 'No query of yours';
  return (
    <>
      <Section title="Running and queued queries" view="queries" empty={`${whose} is running or queued.`}>
        {(rows) => <DataTable columns={COLUMNS} items={rows} keyOf={(row) => row.QUERY_ID} />}
      </Section>
      <QueryHistory />
    </>
  );
}
