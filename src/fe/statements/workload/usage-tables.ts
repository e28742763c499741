/** The tables of information_schema that say what each workload group is doing now, and on whose cores. */

import type { LiveBackend } from '../../../common/cluster-view.ts';
import { formatCpuList } from '../../../common/cpu-list.ts';
import { groupBy } from '../../../common/lists.ts';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import type { WorkloadReport_Group } from '../../../generated/workload.ts';
import type { StatementContext } from '../context.ts';
import type { Cell } from '../result.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';
import { type Listed, listGroups, rounded, usageOf } from './show.ts';

/** Cores that are interchangeable: one group's exclusive ones, or the shared ones. */
interface Pool {
  owner: string | null;
  cores: number;
  cpus: number[];
}

function sumOf<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

const borrowedCores = ({ loans }: WorkloadReport_Group): number => sumOf(loans, ({ cores }) => cores);

function usageCells(used: readonly WorkloadReport_Group[]): Cell[] {
  const cores = [sumOf(used, ({ usedCores }) => usedCores), sumOf(used, borrowedCores)];
  return [...cores.map(rounded), sumOf(used, ({ memoryBytes }) => memoryBytes)];
}

function activityRow(group: Listed, { services }: StatementContext): Cell[] {
  const recent = services.admission.throughputOf(group.computeGroup, group);
  const figures = [recent?.perSecond ?? 0, recent?.failedPerSecond ?? 0, recent?.p50Ms, recent?.p99Ms];
  return [
    ...[group.computeGroup.name, group.name, group.queries.running, group.queries.waiting],
    ...figures.map((figure) => (figure === undefined ? null : rounded(figure))),
    ...usageCells(usageOf(group).map(({ used }) => used)),
    'ACTIVE',
  ];
}

/** The queries of a dropped group run to their end, and only the BEs still know of it. */
function droppedRows({ services: { cluster, workloadGroups } }: StatementContext): Cell[][] {
  return cluster.groups.flatMap((computeGroup) => {
    const dropped = cluster
      .liveBackends(computeGroup)
      .flatMap(({ report }) => report.workload?.groups ?? [])
      .filter(({ name }) => name !== BACKGROUND_GROUP && !workloadGroups.current.find(computeGroup, name));
    return [...groupBy(dropped, ({ name }) => name)].map(([name, used]) => {
      const running = Math.max(...used.map(({ runningQueries }) => runningQueries));
      return [computeGroup.name, name, running, 0, 0, 0, null, null, ...usageCells(used), 'DROPPED'];
    });
  });
}

function poolsOf({ report: { workload } }: LiveBackend): Pool[] {
  const exclusive = (workload?.groups ?? [])
    .filter(({ grantedCores }) => grantedCores > 0)
    .map(({ name, grantedCores, boundCpus }) => ({ owner: name, cores: grantedCores, cpus: boundCpus }));
  const { sharedCores: cores = 0, sharedCpus = [], allowedCpus = [] } = workload ?? {};
  const cpus = sharedCpus.length > 0 ? sharedCpus : allowedCpus;
  return [{ owner: null, cores, cpus: cpus.length === cores ? cpus : [] }, ...exclusive];
}

function coresUsedIn({ owner }: Pool, group: WorkloadReport_Group): number {
  const home = group.grantedCores > 0 ? group.name : null;
  if (owner === home) return group.usedCores - borrowedCores(group);
  return group.loans.find((loan) => loan.owner === owner)?.cores ?? 0;
}

function coreRows(backend: LiveBackend, computeGroup: string): Cell[][] {
  return poolsOf(backend).flatMap((pool) => {
    const head = [backend.id, backend.address, computeGroup, pool.owner, pool.cores, formatCpuList(pool.cpus) || null];
    const rows = (backend.report.workload?.groups ?? []).flatMap((group) => {
      const cores = rounded(coresUsedIn(pool, group));
      return cores > 0 ? [[...head, group.name, cores]] : [];
    });
    return rows.length > 0 ? rows : [[...head, null, 0]];
  });
}

export const USAGE_TABLES: Record<string, SystemTable> = {
  workload_group_activity: {
    columns: systemColumns(`COMPUTE_GROUP WORKLOAD_GROUP RUNNING_QUERIES:BIGINT WAITING_QUERIES:BIGINT
      QUERIES_PER_SECOND:DOUBLE FAILURES_PER_SECOND:DOUBLE LATENCY_P50_MS:DOUBLE LATENCY_P99_MS:DOUBLE
      USED_CORES:DOUBLE BORROWED_CORES:DOUBLE MEMORY_BYTES:BIGINT STATE`),
    rows: (context) => [
      ...listGroups({}, context).map((group) => activityRow(group, context)),
      ...(context.access.isAdmin ? droppedRows(context) : []),
    ],
  },
  backend_cores: {
    columns: systemColumns(
      'BE_ID:BIGINT BACKEND COMPUTE_GROUP OWNER CORES:BIGINT CPUS WORKLOAD_GROUP USED_CORES:DOUBLE',
    ),
    // It names every group on a BE, so it is for admins.
    rows: ({ access, services: { cluster } }) =>
      (access.isAdmin ? cluster.groups : []).flatMap((group) =>
        cluster.liveBackends(group).flatMap((backend) => coreRows(backend, group.name)),
      ),
  },
};
