import type { Type } from '../../../common/types.ts';
import { ExternalFilesService, type InspectReply } from '../../../generated/load.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import { callSignal } from '../../cluster/call-signal.ts';
import type { LiveBackend } from '../../cluster/view.ts';
import { chooseComputeGroup } from '../../session/compute-group.ts';
import type { TableSource } from '../../sql/table-source.ts';
import type { StatementContext } from '../../statements/context.ts';
import { chooseWorkloadGroup } from '../../workload/choose.ts';

/** Files outside the cluster, or the body of a Stream Load at the BE that holds it. */
export interface ExternalFiles {
  name: string;
  store: ExternalStore;
  patterns: string[];
  holder?: LiveBackend;
}

/** The FE itself never contacts a user's endpoint. */
export function inspect({ store, patterns, holder }: ExternalFiles, context: StatementContext): Promise<InspectReply> {
  const group = chooseComputeGroup(context);
  const backends = holder ? [holder] : context.services.cluster.requireBackends(group);
  const backend = backends[Math.floor(Math.random() * backends.length)] as LiveBackend;
  const request = { store, patterns, workloadGroup: chooseWorkloadGroup(context, group).group.name };
  const call = callSignal(backend, context.signal);
  return context.services.rpc.call(backend.address, ExternalFilesService.inspect, request, call).finally(call.release);
}

export async function parquetSource(files: ExternalFiles, context: StatementContext): Promise<TableSource> {
  const { columns, objects } = await inspect(files, context);
  return {
    name: files.name,
    columns: columns.map(({ name, type, unreadable }) => ({
      name,
      type: type as Type,
      fieldId: 0,
      nullable: true,
      unreadable: unreadable || undefined,
    })),
    files: objects.map(({ key, sizeBytes, version, rowCounts }) => ({
      key,
      sizeBytes,
      version,
      rowGroups: rowCounts.map((rowCount) => ({ rowCount, stats: {} })),
    })),
    external: files.store,
    pinnedTo: files.holder?.address,
  };
}
