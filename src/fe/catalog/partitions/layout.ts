/** A table's partitions at one version. */
import { BulkheadError } from '../../../common/errors.ts';
import type { Value } from '../../../common/types.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import type { Table } from '../table.ts';
import { compareEdges, contains, firstAbove, inOrder, type KeyRange, overlap, pointAt } from './ranges.ts';
import { cellOf, type Scheme } from './scheme.ts';

export interface NewPartition {
  name: string;
  /** One for RANGE, and one for each key of a LIST. In order. */
  ranges: KeyRange[];
  /** A statement or dynamic partitioning lists one, and a load makes one. A temporary one is reached only by its name. */
  kind: 'listed' | 'automatic' | 'temporary';
}

export interface Partition extends NewPartition {
  id: number;
}

interface HeldRange<P> extends KeyRange {
  partition: P;
}

export const isRegular = ({ kind }: NewPartition): boolean => kind !== 'temporary';

/** Partitions that do not overlap. */
export class PartitionMap<P extends NewPartition = Partition> {
  /** Both are in the order of their keys. */
  readonly partitions: readonly P[];
  readonly ranges: readonly HeldRange<P>[];

  constructor(partitions: readonly P[]) {
    this.ranges = inOrder(
      partitions.flatMap((partition) => partition.ranges.map((range) => ({ ...range, partition }))),
    );
    this.partitions = [...new Set(this.ranges.map(({ partition }) => partition))];
  }

  /** False if the partitions that it was given do overlap. */
  get isApart(): boolean {
    return this.ranges.every((range, at) => at === 0 || !overlap(this.ranges[at - 1] as KeyRange, range));
  }

  /** The first that has any key of the range. */
  overlapping(range: KeyRange): P | undefined {
    const found = this.ranges[firstAbove(this.ranges, range.from)];
    return found && overlap(found, range) ? found.partition : undefined;
  }

  /** The one that has all of these keys. */
  holding(ranges: readonly KeyRange[]): P | undefined {
    const holders = ranges.map((range) => {
      const found = this.ranges[firstAbove(this.ranges, range.from)];
      return found && contains(found, range) ? found.partition : undefined;
    });
    return holders.every((holder) => holder === holders[0]) ? holders[0] : undefined;
  }

  /** What a load makes for a key that no partition holds: its cell, less what the neighbours have. */
  roomFor(scheme: Scheme, key: Value[]): KeyRange {
    const { from, to } = cellOf(scheme, key);
    const place = firstAbove(this.ranges, pointAt(key).from);
    const [floor, ceiling] = [this.ranges[place - 1]?.to, this.ranges[place]?.from];
    return {
      from: floor && compareEdges(floor, from) > 0 ? floor : from,
      to: ceiling && compareEdges(ceiling, to) < 0 ? ceiling : to,
    };
  }
}

export function unknownPartition({ database, name }: Table, partition: string, isTemporary = false): BulkheadError {
  const what = isTemporary ? 'temporary partition' : 'partition';
  return new BulkheadError('UNKNOWN_PARTITION', `Unknown ${what} '${partition}' in table '${database}.${name}'`);
}

export class Layout {
  static readonly EMPTY = new Layout(-1, []);

  /** The table version that last changed it. */
  readonly version: number;
  readonly all: readonly Partition[];
  readonly regular: PartitionMap;
  readonly temporary: PartitionMap;
  readonly hasListed: boolean;
  readonly #byId: Map<number, Partition>;
  readonly #byName: Map<string, Partition>;

  constructor(version: number, partitions: readonly Partition[]) {
    this.version = version;
    this.all = partitions;
    this.regular = new PartitionMap(partitions.filter(isRegular));
    this.temporary = new PartitionMap(partitions.filter(({ kind }) => kind === 'temporary'));
    this.hasListed = partitions.some(({ kind }) => kind === 'listed');
    this.#byId = new Map(partitions.map((partition) => [partition.id, partition]));
    this.#byName = new Map(partitions.map((partition) => [partition.name.toLowerCase(), partition]));
  }

  /** Regular or temporary. */
  withId(id: number | undefined): Partition | undefined {
    return this.#byId.get(id ?? 0);
  }

  /** Regular or temporary. Names ignore case. */
  named(name: string): Partition | undefined {
    return this.#byName.get(name.toLowerCase());
  }

  /** Each once. A table that is not partitioned has one partition of its own name, for which this gives undefined. */
  select(table: Table, { names, isTemporary }: PartitionNames): Partition[] | undefined {
    if (!table.partitioning && !isTemporary && names.every((name) => name.toLowerCase() === table.name.toLowerCase()))
      return undefined;
    const found = names.map((name) => {
      const partition = this.named(name);
      if (partition && isRegular(partition) !== isTemporary) return partition;
      throw unknownPartition(table, name, isTemporary);
    });
    return [...new Set(found)];
  }
}
