import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { MAX_INT32, SHARES_PER_WEIGHT } from '../../common/workload/model.ts';
import { useConsole } from '../context.ts';
import { plural, showBytes, showCores, showCount, showDuration } from '../format.ts';
import type { Row } from '../live.ts';
import { Swatch } from '../parts/chart.tsx';
import { type Column, DataTable } from '../parts/data-table.tsx';
import { Section } from '../parts/section.tsx';
import { CoreMap } from './core-map.tsx';
import { chooseSeries, colorIn, WorkloadCharts } from './workload-charts.tsx';

const FIGURES: Column<Row>[] = [
  ['Cores', (row) => showCores(row.USED_CORES), 'number'],
  ['Memory', (row) => showBytes(row.MEMORY_BYTES), 'number'],
  ['Running', (row) => row.RUNNING_QUERIES, 'number'],
  ['Queued', (row) => row.WAITING_QUERIES, 'number'],
  ['Queries/s', (row) => showCount(row.QUERIES_PER_SECOND), 'number'],
  ['Failed/s', (row) => showCount(row.FAILURES_PER_SECOND), 'number'],
  ['p50', (row) => showDuration(row.LATENCY_P50_MS), 'number'],
  ['p99', (row) => showDuration(row.LATENCY_P99_MS), 'number'],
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
  const [chosen, choose] = useState<string>();
  const [singled, single] = useState<string>();
  const computeGroups = views.computeGroups?.rows ?? [];
  const shown =
    computeGroups.find(({ Name }) => Name === chosen) ?? computeGroups.find(({ IsCurrent }) => IsCurrent === 'true');
  const computeGroup = (shown ?? computeGroups[0])?.Name ?? '';
  const groups = (views.activity?.rows ?? []).filter((row) => row.COMPUTE_GROUP === computeGroup);
  const series = chooseSeries(groups, history);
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
  const columns: Column<Row>[] = [
    ['Group', nameOf],
    ['Limits', (row) => describeLimits(definitions.find(({ Name }) => Name === row.WORKLOAD_GROUP)), 'wide'],
    ...FIGURES,
  ];
  return (
    <>
      {groups.length > 0 && (
        <>
          <fieldset class="choices">
            <legend>Compute group</legend>
            {computeGroups.map(({ Name: name }) => (
              <button key={name} type="button" aria-pressed={name === computeGroup} onClick={() => choose(name)}>
                {name}
              </button>
            ))}
          </fieldset>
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
