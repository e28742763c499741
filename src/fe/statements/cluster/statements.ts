import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { showSize } from '../../../common/show-size.ts';
import { propertyMap } from '../../sql/names.ts';
import { ALL, grantsOf } from '../../state/access/directory.ts';
import type { Backend } from '../../state/cluster/backend.ts';
import { knownSpelling, parseEndpoint } from '../../state/cluster/endpoints.ts';
import {
  addBackends,
  DEFAULT_COMPUTE_GROUP,
  dropComputeGroup,
  renameComputeGroup,
  setBackendState,
} from '../../state/cluster/membership.ts';
import { currentComputeGroup } from '../../state/session/compute-group.ts';
import type { Run, StatementContext, StatementFamily } from '../context.ts';
import { type Cell, integerColumn, OK, type ResultColumn, type StatementResult } from '../result.ts';
import { visibleAccounts } from '../show/visible.ts';
import { filteredListing, type ShowFilter, showTime } from '../show-filter.ts';

type ClusterStatement =
  | { kind: 'add backends'; addresses: string[]; properties: [string, string][] }
  | { kind: 'drop backends' | 'decommission backends' | 'cancel decommission'; backends: string[] }
  | { kind: 'rename compute group'; from: string; to: string }
  | { kind: 'drop compute group'; name: string; ifExists: boolean }
  | { kind: 'show backends' | 'show compute groups'; filter: ShowFilter };

type State = Backend['record']['state'];

const GROUP_TAG = 'tag.compute_group_name';

function groupTag(pairs: [string, string][]): string | undefined {
  const properties = propertyMap(pairs);
  const other = [...properties.keys()].find((key) => key !== GROUP_TAG);
  if (other === undefined) return properties.get(GROUP_TAG);
  const what = other === 'tag.location' ? "Doris's integrated mode, with its node tag 'tag.location'," : `'${other}'`;
  throw new BulkheadError('NOT_SUPPORTED', `${what} is not supported; a backend's one property is '${GROUP_TAG}'`);
}

/** `name` is an id or an address. */
async function memberNamed({ services: { cluster } }: StatementContext, name: string): Promise<Backend> {
  const endpoint = /^\d+$/.test(name) ? undefined : await knownSpelling(cluster.records, parseEndpoint(name));
  const member = cluster
    .members()
    .find(({ id, record }) => String(id) === name || (record.host === endpoint?.host && record.port === endpoint.port));
  if (!member) throw invalid(`Backend ${name} is not in the cluster; see SHOW BACKENDS`);
  return member;
}

function changeState(from: State[], to: State): Run<{ backends: string[] }> {
  return async ({ backends }, context) => {
    context.access.require('NODE');
    const ids = new Set<number>();
    for (const name of backends) ids.add((await memberNamed(context, name)).id);
    await setBackendState(context.services.catalog, [...ids], from, to);
    return OK;
  };
}

function stateOf(backend: Backend): string {
  if (!backend.alive) return 'dead';
  return backend.report.draining ? 'stopping' : backend.phase;
}

type BackendColumn = [string | ResultColumn, (backend: Backend, context: StatementContext, group: string) => Cell];

/** Doris's names, for the columns that it has. */
const BACKEND_COLUMNS: BackendColumn[] = [
  [integerColumn('BackendId'), ({ id }) => id],
  ['Host', ({ host }) => host],
  [integerColumn('HeartbeatPort'), ({ record }) => record.port],
  [integerColumn('HttpPort'), ({ report }) => report.httpPort || -1],
  ['ComputeGroup', (_, __, group) => group],
  ['Alive', ({ alive }) => String(alive)],
  ['SystemDecommissioned', ({ record }) => String(record.state === 'decommissioning')],
  ['State', stateOf],
  ['LastStartTime', ({ report }, context) => showTime(context, report.startedAtMs || undefined)],
  ['LastHeartbeat', ({ lastHeartbeatMs }, context) => showTime(context, lastHeartbeatMs)],
  [integerColumn('CpuCores'), ({ report }) => report.cpuCores],
  ['CpuMechanism', ({ report }) => report.workload?.cpuMechanism ?? ''],
  ['CpuCaveat', ({ report }) => report.workload?.cpuCaveat ?? ''],
  ['Memory', ({ report }) => showSize(report.memoryBytes)],
  ['MemoryLimit', ({ report }) => showSize(report.memoryLimitBytes)],
  ['MemoryUsed', ({ alive, report }) => (alive ? showSize(report.memoryUsedBytes) : null)],
  ['CacheCapacity', ({ report }) => showSize(report.cacheCapacityBytes)],
  ['CacheUsed', ({ alive, report }) => (alive ? showSize(report.cacheUsedBytes) : null)],
  ['AvailCapacity', ({ report }) => showSize(report.diskAvailableBytes)],
  ['TotalCapacity', ({ report }) => showSize(report.diskTotalBytes)],
  [integerColumn('RunningTasks'), ({ alive, report }) => (alive ? report.runningFragments : null)],
  [
    'Tag',
    ({ record }, _, group) =>
      JSON.stringify({ compute_group_name: group, compute_group_id: String(record.compute_group_id) }),
  ],
  ['Version', ({ report }) => report.version],
  [integerColumn('HeartbeatFailureCounter'), ({ failures }) => failures],
  ['ErrMsg', ({ error }) => error],
];

function showBackends(context: StatementContext, filter: ShowFilter): Promise<StatementResult> {
  const { cluster } = context.services;
  if (!context.access.has('NODE')) context.access.require('ADMIN');
  const rows = cluster
    .members()
    .map((backend) => BACKEND_COLUMNS.map(([, cell]) => cell(backend, context, cluster.groupOf(backend).name)));
  const columns = BACKEND_COLUMNS.map(([column]) => column);
  return filteredListing(context, filter, columns, rows);
}

/** Users who hold a grant on the group, directly or through a role. Admins need none, and are not counted. */
function countUsers(context: StatementContext, group: ComputeGroup): number {
  const granted = visibleAccounts(context).filter((account) =>
    grantsOf(account).some(({ scope, object }) => scope === 'compute group' && [ALL, group.name].includes(object)),
  );
  return new Set(granted.map(({ name }) => name)).size;
}

function showComputeGroups(context: StatementContext, filter: ShowFilter): Promise<StatementResult> {
  const { cluster } = context.services;
  const current = currentComputeGroup(context.services.cluster, context);
  // Untagged BEs pass through the default group on their way to another, which is no reason to list it.
  const onlyPassedThrough = (group: ComputeGroup): boolean =>
    group.name === DEFAULT_COMPUTE_GROUP &&
    !cluster.records.some((record) => record.compute_group_id === group.id) &&
    countUsers(context, group) === 0;
  const rows = cluster.groups
    .filter((group) => context.access.canUse('compute group', group.name) && !onlyPassedThrough(group))
    .map((group) => [group.name, String(group === current), countUsers(context, group), cluster.members(group).length]);
  const columns = ['Name', 'IsCurrent', integerColumn('Users'), integerColumn('Backends')];
  return filteredListing(context, filter, columns, rows);
}

export const clusterStatements: StatementFamily<ClusterStatement> = {
  async 'add backends'({ addresses, properties }, { access, services: { catalog, cluster } }) {
    access.require('NODE');
    const tag = groupTag(properties);
    const endpoints = await Promise.all(addresses.map((text) => knownSpelling(cluster.records, parseEndpoint(text))));
    await addBackends(catalog, endpoints, tag);
    // A BE that is already running can then take the very next query.
    const added = cluster
      .members()
      .filter(({ record }) => endpoints.some(({ host, port }) => record.host === host && record.port === port));
    await Promise.all(added.map((backend) => backend.check()));
    return OK;
  },

  'drop backends': changeState(['active', 'decommissioning'], 'removed'),
  'decommission backends': changeState(['active'], 'decommissioning'),
  'cancel decommission': changeState(['decommissioning'], 'active'),

  async 'rename compute group'({ from, to }, { access, services: { catalog, cluster } }) {
    access.require('NODE');
    await renameComputeGroup(catalog, from, to);
    await cluster.pushViews(cluster.groupNamed(to));
    return OK;
  },

  async 'drop compute group'({ name, ifExists }, { access, services }) {
    access.require('NODE');
    await dropComputeGroup(services.catalog, name, ifExists);
    return OK;
  },

  'show backends': ({ filter }, context) => showBackends(context, filter),
  'show compute groups': ({ filter }, context) => showComputeGroups(context, filter),
};
