/** A snapshot's files, by partition. Changing some costs as much as their partitions have. */
import { groupBy } from '../../../common/lists.ts';
import { memoize } from '../../planner/memoize.ts';
import { type FileGroup, filesOf, grouped, treeOf } from '../../sql/file-tree.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { Layout, type Partition } from './layout.ts';
import { firstAbove, joined, type KeyRange, overlap } from './ranges.ts';
import { extentOf, type Scheme } from './scheme.ts';

/** Its files are in the order in which they came. */
export interface Shelf extends FileGroup {
  files: readonly DataFile[];
}

const shelfOf = (files: readonly DataFile[]): Shelf => ({ members: treeOf(files).members, files });

const LOOSE = 0;

const partitionsOf = (layout: Layout): Partition[] => [...layout.regular.partitions, ...layout.temporary.partitions];
const placesOf = memoize((layout: Layout) => new Map(partitionsOf(layout).map(({ id }, at) => [id, at + 1])));

/**
 * A file is loose if it is in no partition that the table has. So is every file of a table that is not partitioned. In any
 * other, loose files are older than its PARTITION BY, or restored, or not yet committed. They count as the table's.
 */
export class Shelves {
  static readonly EMPTY = new Shelves(Layout.EMPTY, [shelfOf([])], 0);

  readonly layout: Layout;
  /** With those of temporary partitions. */
  readonly fileCount: number;
  /** The loose files, then each regular partition's, then each temporary one's. */
  readonly #all: readonly Shelf[];
  #files: readonly DataFile[] | undefined;

  private constructor(layout: Layout, all: readonly Shelf[], fileCount: number) {
    this.layout = layout;
    this.#all = all;
    this.fileCount = fileCount;
  }

  get loose(): readonly DataFile[] {
    return this.of(undefined).files;
  }

  /** The loose files' and the regular partitions'. One that has not changed is the same object in the next version. */
  get regular(): readonly Shelf[] {
    return this.#all.slice(0, this.layout.regular.partitions.length + 1);
  }

  /** What a query of the table reads. */
  get files(): readonly DataFile[] {
    this.#files ??= this.layout.regular.partitions.length === 0 ? this.loose : filesOf(grouped(this.regular));
    return this.#files;
  }

  /** Where a file with that partition would be. */
  of(partitionId: number | undefined): Shelf {
    return this.#all[this.#placeOf(partitionId)] as Shelf;
  }

  /** The loose files that may have rows in any of these ranges. */
  looseWithin(scheme: Scheme, ranges: readonly KeyRange[]): DataFile[] {
    const apart = this.loose.length > 0 ? joined(ranges) : [];
    return this.loose.filter((file) =>
      extentOf(scheme, file).some((extent) => {
        const next = apart[firstAbove(apart, extent.from)];
        return next !== undefined && overlap(next, extent);
      }),
    );
  }

  /** `change` is called for each shelf that some items belong on. */
  changed<Item extends Pick<DataFile, 'partitionId'>>(
    items: Iterable<Item>,
    change: (files: readonly DataFile[], own: Item[]) => readonly DataFile[],
  ): Shelves {
    const byPlace = groupBy(items, ({ partitionId }) => this.#placeOf(partitionId));
    if (byPlace.size === 0) return this;
    const all = [...this.#all];
    let { fileCount } = this;
    for (const [place, own] of byPlace) {
      const { files } = all[place] as Shelf;
      const next = change(files, own);
      all[place] = shelfOf(next);
      fileCount += next.length - files.length;
    }
    return new Shelves(this.layout, all, fileCount);
  }

  /** The same files, under other partitions. */
  withLayout(layout: Layout): Shelves {
    if (layout === this.layout) return this;
    const own = ({ id }: Partition): Shelf => (this.layout.withId(id) ? this.of(id) : shelfOf([]));
    const gone = this.layout.all.filter(({ id }) => !layout.withId(id));
    const strays = [this.loose, ...gone.map(({ id }) => this.of(id).files)].flat();
    const rest = new Shelves(layout, [shelfOf([]), ...partitionsOf(layout).map(own)], this.fileCount - strays.length);
    return rest.changed(strays, (files, more) => files.concat(more));
  }

  #placeOf(partitionId: number | undefined): number {
    return placesOf(this.layout).get(partitionId ?? 0) ?? LOOSE;
  }
}
