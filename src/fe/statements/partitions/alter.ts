/** The changes of ALTER TABLE that name partitions. Each gives the layout that follows from the one before. */
import { invalid } from '../../../common/errors.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { isRegular, type Layout, type Partition, unknownPartition } from '../../catalog/partitions/layout.ts';
import type { ListedPartition } from '../../catalog/partitions/listed.ts';
import { encodeRanges, joined } from '../../catalog/partitions/ranges.ts';
import type { Table } from '../../catalog/table.ts';
import { Options } from '../../query/external/options.ts';
import { checkName } from '../../sql/names.ts';
import { flag } from '../../state/session/variable-kinds.ts';
import { checkPartitionProperties } from '../tables/table-properties.ts';
import { withListed } from './definition.ts';

type Properties = [string, string][];

export type PartitionChange =
  | { kind: 'add partition'; isTemporary: boolean; listed: ListedPartition[]; properties: Properties }
  | { kind: 'drop partition'; isTemporary: boolean; names: string[]; ifExists: boolean; force: boolean }
  | { kind: 'rename partition'; name: string; newName: string }
  | { kind: 'modify partition'; names: string[]; properties: Properties }
  | { kind: 'replace partition'; names: string[]; temporaryNames: string[]; force: boolean; properties: Properties };

function find(table: Table, layout: Layout, names: string[], isTemporary: boolean): Partition[] {
  return layout.select(table, { names, isTemporary }) as Partition[];
}

function add(table: Table, layout: Layout, change: PartitionChange & { kind: 'add partition' }): Layout {
  checkPartitionProperties(change.properties);
  const listed = change.listed.filter((one) => !('name' in one && one.ifNotExists && layout.named(one.name)));
  return withListed(table, layout, listed, change.isTemporary ? 'temporary' : 'listed');
}

function replace(table: Table, layout: Layout, change: PartitionChange & { kind: 'replace partition' }): Layout {
  const options = new Options(change.properties);
  const isStrict = options.value('strict_range', flag(true));
  const usesOwnNames = options.value('use_temp_partition_name', flag(false));
  options.refuseUnread('REPLACE PARTITION');
  const [old, temporary] = [find(table, layout, change.names, false), find(table, layout, change.temporaryNames, true)];
  const coverOf = (partitions: Partition[]): string => encodeRanges(joined(partitions.flatMap(({ ranges }) => ranges)));
  if (isStrict && coverOf(old) !== coverOf(temporary)) {
    const remedy = `or add PROPERTIES ("strict_range" = "false")`;
    throw invalid(`The temporary partitions must hold just the values that those which they replace do, ${remedy}`);
  }
  const keepsNames = !usesOwnNames && old.length === temporary.length;
  const kind = old.some((partition) => partition.kind === 'listed') ? ('listed' as const) : ('automatic' as const);
  const added = temporary.map((one, place) => ({
    ...one,
    kind,
    name: keepsNames ? (old[place] as Partition).name : one.name,
  }));
  return edited(layout, { removed: [...old, ...temporary], added });
}

/** `forced` gains the partitions that go for good. */
export function afterChange(table: Table, layout: Layout, change: PartitionChange, forced: Set<number>): Layout {
  if (change.kind === 'modify partition') {
    checkPartitionProperties(change.properties);
    if (change.names.length > 0) layout.select(table, { names: change.names, isTemporary: false });
    return layout;
  }
  if (!table.partitioning) throw invalid(`Table '${table.name}' is not partitioned; use ALTER TABLE ... PARTITION BY`);
  switch (change.kind) {
    case 'add partition':
      return add(table, layout, change);
    case 'drop partition': {
      const exists = (name: string, found = layout.named(name)): boolean =>
        found !== undefined && isRegular(found) !== change.isTemporary;
      const names = change.names.filter((name) => !change.ifExists || exists(name));
      const removed = find(table, layout, names, change.isTemporary);
      for (const { id } of change.force ? removed : []) forced.add(id);
      return edited(layout, { removed, added: [] });
    }
    case 'rename partition': {
      checkName('partition', change.newName);
      const partition = layout.named(change.name);
      if (!partition) throw unknownPartition(table, change.name);
      return edited(layout, { removed: [partition], added: [{ ...partition, name: change.newName }] });
    }
    case 'replace partition':
      for (const { id } of change.force ? find(table, layout, change.names, false) : []) forced.add(id);
      return replace(table, layout, change);
  }
}
