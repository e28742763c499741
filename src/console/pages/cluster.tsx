import type { JSX } from 'preact';
import { useConsole } from '../context.ts';
import { bytesOf, showBytes, showCount } from '../format.ts';
import type { Row } from '../live.ts';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Badge, SizeMeter } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { sumColumn } from '../rows.ts';

function stateOf({ State, LastHeartbeat }: Row): JSX.Element {
  if (State !== 'dead') return <Badge tone={State === 'serving' ? 'good' : 'wait'}>{State}</Badge>;
  return (
    <>
      <Badge tone="bad">{State}</Badge>
      {LastHeartbeat && <small>last heard {LastHeartbeat}</small>}
    </>
  );
}

/** A dead BE has no figure for what it uses. */
function sizeColumn(heading: string, used: string, limit: string): Column<Row> {
  const usedBy = (row: Row): number | undefined => (row[used] ? bytesOf(row[used]) : undefined);
  const cell = (row: Row) =>
    row[used] ? <SizeMeter used={bytesOf(row[used])} limit={bytesOf(row[limit])} /> : showBytes(undefined);
  return [heading, cell, undefined, usedBy];
}

const BACKEND_COLUMNS: Column<Row>[] = [
  ['BE', (row) => row.BackendId],
  ['Address', (row) => `${row.Host}:${row.HeartbeatPort}`],
  ['Compute group', (row) => row.ComputeGroup],
  ['State', stateOf, undefined, (row) => row.State],
  ['Cores', (row) => row.CpuCores, 'number'],
  sizeColumn('Memory', 'MemoryUsed', 'MemoryLimit'),
  sizeColumn('Cache', 'CacheUsed', 'CacheCapacity'),
  figure('Tasks', (row) => row.RunningTasks, showCount),
  ['Version', (row) => row.Version],
  [
    'Isolation',
    ({ CpuMechanism, CpuCaveat, ErrMsg }) => (
      <>
        {CpuMechanism}
        <small class={ErrMsg ? 'failed' : undefined}>{ErrMsg || CpuCaveat}</small>
      </>
    ),
    'wide',
  ],
];

/** The columns that only those who may list BEs get. */
function totalColumns(backends: Row[]): Column<Row>[] {
  const aliveIn = ({ Name }: Row): Row[] => backends.filter((row) => row.ComputeGroup === Name && row.Alive === 'true');
  const memoryOf = (group: Row): number => aliveIn(group).reduce((sum, row) => sum + bytesOf(row.MemoryLimit), 0);
  return [
    ['Alive', (group) => aliveIn(group).length, 'number'],
    ['Cores', (group) => sumColumn(aliveIn(group), 'CpuCores'), 'number'],
    figure('Memory', memoryOf, showBytes),
  ];
}

export function ClusterPage(): JSX.Element {
  const backends = useConsole().views.backends?.rows ?? [];
  const groupColumns: Column<Row>[] = [
    ['Name', (row) => row.Name],
    ['Users granted', (row) => row.Users, 'number'],
    ['BEs', (row) => row.Backends, 'number'],
    ...(backends.length > 0 ? totalColumns(backends) : []),
  ];
  return (
    <>
      <Section title="Compute groups" view="computeGroups" empty="There is no compute group that you may use.">
        {(rows) => <DataTable columns={groupColumns} items={rows} />}
      </Section>
      <Section title="Backends" view="backends" empty="There is no BE yet. Start one with: bulkhead be --fe HOST:PORT">
        {(rows) => <DataTable columns={BACKEND_COLUMNS} items={rows} />}
      </Section>
    </>
  );
}
