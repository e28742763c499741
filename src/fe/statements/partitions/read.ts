/** `FROM t PARTITION (p)`. */
import { invalid } from '../../../common/errors.ts';
import { isWithin } from '../../catalog/partitions/extents.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import { hasFormerPartitions, type Snapshot } from '../../catalog/snapshots.ts';
import type { ResolvedTable } from '../../sql/bind-context.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import type { Scalar } from '../../sql/relation.ts';
import type { TableSource } from '../../sql/table-source.ts';

/** `source` is a snapshot, perhaps with only some of its files. */
export function readPartitions(source: TableSource, names: PartitionNames): ResolvedTable {
  const { table, shelves } = source as Snapshot;
  const partitions = shelves.layout.select(table, names);
  if (!partitions) return { kind: 'stored', source };
  if (hasFormerPartitions(source as Snapshot)) {
    throw invalid(`That version of '${source.name}' had another PARTITION BY, so its partitions cannot be named`);
  }
  const scheme = schemeOf(table);
  const ranges = partitions.flatMap((partition) => partition.ranges);
  const loose = names.isTemporary ? [] : shelves.looseWithin(scheme, ranges);
  const held = [...loose, ...partitions.flatMap(({ id }) => shelves.of(id).files)];
  const wanted = source.files === shelves.files ? undefined : new Set(source.files);
  const narrowed = { ...source, files: wanted ? held.filter((file) => wanted.has(file)) : held };
  if (loose.length === 0) return { kind: 'stored', source: narrowed };
  const only = (columnAt: (position: number) => Scalar): Scalar => {
    const positions = scheme.columns.map(({ fieldId }) => source.columns.findIndex((one) => one.fieldId === fieldId));
    return isWithin(scheme, ranges, positions.map(columnAt));
  };
  return { kind: 'stored', source: narrowed, only };
}
