import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { MAX_INT32, SHARES_PER_WEIGHT } from '../../common/workload/model.ts';
import { useConsole } from '../context.ts';
import { plural, showBytes, showCores, showCount, showDuration } from '../format.ts';
import { keep, recall } from '../kept.ts';
import type { Row } from '../live.ts';
import { Swatch } from '../parts/chart.tsx';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Badge } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { busiestOf, ComputeGroupChoice } from './compute-group-choice.tsx';
import { CoreMap } from './core-map.tsx';
import { chooseSeries, colorIn, WorkloadCharts } from './workload-charts.tsx';

const FIGURES: Column<Row>[] = [
  figure('Cores', (row) => row.USED_CORES, showCores),
  figure('Memory', (row) => row.MEMORY_BYTES, showBytes),
  ['Running', (row) => row.RUNNING_QUERIES, 'number'],
  ['Queued', (row) => row.WAITING_QUERIES, 'number'],
  figure('Queries/s', (row) => row.QUERIES_PER_SECOND, showCount),
  figure('Failed/s', (row) => row.FAILURES_PER_SECOND, showCount),
  figure('p50', (row) => row.LATENCY_P50_MS, showDuration),
  figure('p99', (row) => row.LATENCY_P99_MS, showDuration),
];

/** From a row of SHOW WORKLOAD GROUPS. */
function describeLimits(group: Row | undefined): string {
  if (!group) return '';
  const cores = Number(group.exclusive_cpu_cores);
  const limits = [
    cores > 0 ? plural(cores, 'exclusive core') : `weight ${showCount(Number(group.cpu_share) / SHARES_PER_WEIGHT)}`,
    group.min_cpu_percent !== '0%' && `CPU floor ${group.min_cpu_percent}`,
    group.max_cpu_percent !== '100%' && `CPU cap ${group.max_cpu_percent}`,
    `memory ${group.memory_limit} ${group.enable_memory_overcommit === 'true' ? 'soft' : 'hard'}`,
    Number(group.max_concurrency) < MAX_INT32 && `${group.max_concurrency} at once`,
  ];
  return limits.filter(Boolean).join(', ');
}

export function WorkloadPage(): JSX.Element {
  const { views, history } = useConsole();
  const [picked, pick] = useState<string>();
  const chosen = picked ?? recall<string>('compute group');
  const choose = (name: string): void => {
    keep('compute group', name);
    pick(name);
  };
  const [singled, single] = useState<string>();
  const computeGroups = views.computeGroups?.rows ?? [];
  const computeGroup = computeGroups.find(({ Name }) => Name === chosen)?.Name ?? busiestOf(computeGroups, history);
  const groups = (views.activity?.rows ?? []).filter((row) => row.COMPUTE_GROUP === computeGroup);
  const series = chooseSeries(computeGroup, history);
  const only = groups.some((row) => row.WORKLOAD_GROUP === singled) ? singled : undefined;
  const definitions = (views.workloadGroups?.rows ?? []).filter((row) => row.compute_group === computeGroup);

  const nameOf = ({ WORKLOAD_GROUP: name = '' }: Row): JSX.Element => (
    <button
      type="button"
      class="plain"
      title="Chart only this group"
      aria-pressed={name === only}
      onClick={() => single(name === only ? undefined : name)}
    >
      <Swatch color={colorIn(series, name)} /> {name}
    </button>
  );
  const limitsOf = ({ STATE, WORKLOAD_GROUP }: Row): JSX.Element | string =>
    STATE === 'DROPPED' ? (
      <>
        <Badge tone="bad">dropped</Badge> Its last queries are still running
      </>
    ) : (
      describeLimits(definitions.find(({ Name }) => Name === WORKLOAD_GROUP))
    );
  const columns: Column<Row>[] = [
    ['Group', nameOf, undefined, (row) => row.WORKLOAD_GROUP],
    ['Limits', limitsOf, 'wide'],
    ...FIGURES,
  ];
  return (
    <>
      {groups.length > 0 && (
        <>
          <ComputeGroupChoice shown={computeGroup} onChoose={choose} />
          <WorkloadCharts
            computeGroup={computeGroup}
            series={only ? [{ name: only, color: colorIn(series, only) }] : series}
          />
        </>
      )}
      <Section
        title="Workload groups"
        view="activity"
        empty="There is no compute group that you may use. One needs a BE, and USAGE_PRIV on it."
      >
        {() => <DataTable columns={columns} items={groups} keyOf={(row) => row.WORKLOAD_GROUP} />}
      </Section>
      <CoreMap computeGroup={computeGroup} series={series} />
    </>
  );
}
