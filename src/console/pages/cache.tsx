import type { JSX } from 'preact';
import { showBytes, showCount, showPercent } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Badge, Meter, SizeMeter } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { DialogButton, StatementDialog } from '../parts/statement-dialog.tsx';
import { groupRows, sumColumn } from '../rows.ts';
import { WarmUpDialog } from './warm-up.tsx';

/** The rows of one BE. */
type Statistics = [Row, ...Row[]];

/** Summed over the BE's cache folders. */
function metric(rows: Statistics, name: string): number {
  const named = rows.filter((row) => row.METRIC_NAME === name);
  return sumColumn(named, 'METRIC_VALUE');
}

function sizeColumn(heading: string, prefix: string): Column<Statistics> {
  const used = (rows: Statistics): number => metric(rows, `${prefix}curr_size`);
  return [
    heading,
    (rows) => <SizeMeter used={used(rows)} limit={metric(rows, `${prefix}max_size`)} />,
    undefined,
    used,
  ];
}

const CACHE_COLUMNS: Column<Statistics>[] = [
  ['BE', ([row]) => row.BE_ID],
  ['Host', ([row]) => row.BE_IP],
  ['Compute group', ([row]) => row.COMPUTE_GROUP],
  sizeColumn('On disk', ''),
  sizeColumn('In memory', 'memory_'),
  // A BE gives 0 when it has read nothing, which is not a ratio of 0.
  figure('Hits, 5 min', (rows) => metric(rows, 'hits_ratio_5m') || undefined, showPercent),
  figure('Hits, 1 h', (rows) => metric(rows, 'hits_ratio_1h') || undefined, showPercent),
  figure('From cache', (rows) => metric(rows, 'bytes_read_from_cache'), showBytes),
  figure('From peers', (rows) => metric(rows, 'bytes_read_from_peer'), showBytes),
  figure('From store', (rows) => metric(rows, 'bytes_read_from_store'), showBytes),
  figure('Evictions', (rows) => metric(rows, 'total_removed_counts'), showCount),
];

function statusOf({ Status = '' }: Row): JSX.Element {
  const tones = { FINISHED: 'good', RUNNING: 'wait', PENDING: 'wait' } as const;
  return <Badge tone={tones[Status as keyof typeof tones]}>{Status.toLowerCase()}</Badge>;
}

function progressOf({ FinishBatch, AllBatch }: Row): JSX.Element {
  const label = `${showCount(FinishBatch)} of ${showCount(AllBatch)} chunks`;
  return <Meter part={Number(FinishBatch)} whole={Number(AllBatch)} label={label} />;
}

function cancelButton({ JobId, Status }: Row): JSX.Element | undefined {
  if (Status !== 'PENDING' && Status !== 'RUNNING') return undefined;
  const statement = `CANCEL WARM UP JOB WHERE ID = ${Number(JobId)}`;
  const dialog = (
    <StatementDialog
      title={`Cancel warm-up job ${JobId}?`}
      verb="Cancel the job"
      statements={[statement]}
      done={`Job ${JobId} was cancelled.`}
      isDestructive
    />
  );
  return <DialogButton text="Cancel" subject={`job ${JobId}`} dialog={dialog} />;
}

const JOB_COLUMNS: Column<Row>[] = [
  ['Job', (row) => row.JobId],
  ['Status', statusOf, undefined, (row) => row.Status],
  ['Into', (row) => row.DstComputeGroup],
  [
    'What',
    ({ Tables, SrcComputeGroup, ErrMsg }) => (
      <>
        {Tables || `The cache of ${SrcComputeGroup}`}
        <small>{ErrMsg}</small>
      </>
    ),
    'wide',
  ],
  ['Mode', (row) => row.SyncMode?.toLowerCase()],
  ['User', (row) => row.User],
  ['Created', (row) => row.CreateTime],
  ['Progress', progressOf],
  figure('From peers', (row) => row.BytesFromPeers, showBytes),
  figure('From store', (row) => row.BytesFromStore, showBytes),
  ['Actions', cancelButton, 'actions'],
];

export function CachePage(): JSX.Element {
  const warmUp = <DialogButton text="Warm up" dialog={<WarmUpDialog />} isPrimary />;
  return (
    <>
      <Section title="Block cache" view="cache" empty="No BE is alive, or you have neither ADMIN_PRIV nor NODE_PRIV.">
        {(rows) => <DataTable columns={CACHE_COLUMNS} items={groupRows(rows, 'BE_ID').map(([, ofOne]) => ofOne)} />}
      </Section>
      <Section title="Warm-up jobs" view="warmUpJobs" empty="There are no warm-up jobs." action={warmUp}>
        {(rows) => <DataTable columns={JOB_COLUMNS} items={rows.toReversed()} keyOf={(row) => row.JobId} />}
      </Section>
    </>
  );
}
