/** Changes to a table's partitions, checked against one layout. */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_TABLE_PARTITIONS } from '../../../common/limits.ts';
import { isRegular, Layout, type NewPartition, type Partition, PartitionMap } from './layout.ts';
import { badPartitions, tooManyPartitions } from './listed.ts';
import { compareEdges } from './ranges.ts';

export interface PartitionEdit {
  /** The layout's version. The edit is committed only if that is still the table's. */
  basedOn: number;
  removed: { id: number; isRecoverable: boolean }[];
  /** One with an id is renamed, promoted or recovered, and keeps its files. */
  added: (NewPartition & { id?: number })[];
  /** For a new PARTITION BY, under which no earlier partition can be recovered. */
  forgetsDropped?: boolean;
}

function requireApart(partitions: NewPartition[], added: Set<NewPartition>): void {
  const { ranges } = new PartitionMap(partitions);
  for (const [place, { from, to, partition }] of ranges.entries()) {
    if (compareEdges(from, to) >= 0) throw badPartitions(`'${partition.name}' is empty or overlaps another`);
    const below = ranges[place - 1];
    if (!below || compareEdges(below.to, from) <= 0) continue;
    const [own, other] = added.has(partition) ? [partition, below.partition] : [below.partition, partition];
    throw badPartitions(`'${own.name}' overlaps ${own === other ? 'itself' : `'${other.name}'`}`);
  }
}

/** The layout after the edit. New partitions have ids below 0 in it. Throws if names or ranges would clash. */
export function edited(
  layout: Layout,
  { removed, added }: { removed: readonly { id: number }[]; added: PartitionEdit['added'] },
): Layout {
  const gone = new Set(removed.map(({ id }) => id));
  const lowestId = layout.all.reduce((lowest, { id }) => Math.min(lowest, id), 0);
  const arrived = added.map(
    (partition, place): Partition => ({ ...partition, id: partition.id ?? lowestId - 1 - place }),
  );
  const all = [...layout.all.filter(({ id }) => !gone.has(id)), ...arrived];
  if (all.length > MAX_TABLE_PARTITIONS && all.length > layout.all.length) throw tooManyPartitions();
  const names = new Set<string>();
  for (const { name } of all) {
    if (names.size === names.add(name.toLowerCase()).size) {
      throw new BulkheadError('DUPLICATE_PARTITION', `Duplicate partition name '${name}'`);
    }
  }
  requireApart(all.filter(isRegular), new Set(arrived));
  requireApart(
    all.filter((partition) => !isRegular(partition)),
    new Set(arrived),
  );
  return new Layout(layout.version, all);
}

/** What makes one layout of the other. A partition that is gone can be recovered, unless it is temporary or `forced`. */
export function editBetween(from: Layout, to: Layout, forced: ReadonlySet<number> = new Set()): PartitionEdit {
  const [had, has] = [new Set(from.all), new Set(to.all)];
  const removed = from.all
    .filter((partition) => !has.has(partition))
    .map((partition) => {
      const { id } = partition;
      return { id, isRecoverable: isRegular(partition) && !to.withId(id) && !forced.has(id) };
    });
  const added = to.all.filter((one) => !had.has(one)).map((one) => ({ ...one, id: one.id < 0 ? undefined : one.id }));
  return { basedOn: from.version, removed, added };
}
