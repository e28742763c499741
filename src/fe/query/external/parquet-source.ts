import type { Type } from '../../../common/types.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { timeZoneNamed } from '../../sql/typing/time-zone.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Variables } from '../../state/session/variables.ts';
import type { Dispatcher, ExternalFiles } from '../run-plan.ts';

export function sessionZone(variables: Variables): Pick<ExternalStore, 'zoneName' | 'zoneOffsetSeconds'> {
  const zone = timeZoneNamed(variables.get('time_zone'));
  return 'name' in zone ? { zoneName: zone.name } : { zoneOffsetSeconds: zone.offsetSeconds || undefined };
}

export async function parquetSource(
  dispatcher: Dispatcher,
  files: ExternalFiles,
  execution: Execution,
): Promise<TableSource> {
  const store = { ...files.store, ...sessionZone(execution.variables) };
  const { columns, objects } = await dispatcher.inspect({ ...files, store }, execution);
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
    external: store,
    pinnedTo: files.holder?.address,
  };
}
