/** Which of a snapshot's delete files may reach each of its data files. */
import { hash } from 'node:crypto';
import { boundValue } from '../../../common/iceberg/bounds.ts';
import { CONTENT } from '../../../common/iceberg/manifests.ts';
import { DELETED_PATH_ID } from '../../../common/iceberg/metadata.ts';
import { findMetrics } from '../../../common/iceberg/metrics.ts';
import type { LakeFile } from '../../../generated/lake.ts';
import { compareValues } from '../../planner/values.ts';
import type { ColumnStats, RowGroup } from '../../sql/table-source.ts';
import type { Partition } from './partitions.ts';

/** A data or delete file of one snapshot. */
export interface ListedFile {
  entry: LakeFile;
  /** In the table's store. */
  key: string;
  partition: Partition;
  stats: RowGroup['stats'];
}

export interface DeleteFile extends ListedFile {
  /** The sum of these tells one set of delete files from another. */
  mark: number;
  /** Of position deletes: bounds of the paths that it names. */
  paths?: [string, string];
}

const MARK_BYTES = 6;

export const markOf = (files: readonly DeleteFile[]): number =>
  files.reduce((sum, { mark }) => (sum + mark) % 2 ** (8 * MARK_BYTES), 0);

function pathsOf({ metrics }: LakeFile): DeleteFile['paths'] {
  const { lower, upper } = findMetrics(metrics, DELETED_PATH_ID) ?? {};
  return lower && upper && [boundValue(lower, 'string') as string, boundValue(upper, 'string') as string];
}

function mayShareValues(left: ColumnStats | undefined, right: ColumnStats | undefined): boolean {
  if (!left || !right || (left.nullCount > 0 && right.nullCount > 0)) return true;
  if (left.min === null || left.max === null || right.min === null || right.max === null) return true;
  return compareValues(left.min, right.max) <= 0 && compareValues(right.min, left.max) <= 0;
}

function mayReach({ entry, stats, paths }: DeleteFile, data: ListedFile): boolean {
  if (entry.content === CONTENT.equalityDeletes) {
    return (
      entry.sequence > data.entry.sequence && entry.equalityIds.every((id) => mayShareValues(stats[id], data.stats[id]))
    );
  }
  const { sequence, path } = data.entry;
  return (
    entry.sequence >= sequence && (!paths || (compareValues(paths[0], path) <= 0 && compareValues(path, paths[1]) <= 0))
  );
}

export const reachesAll = ({ entry, partition }: ListedFile): boolean =>
  entry.content === CONTENT.equalityDeletes && partition.isGlobal;

export class DeleteIndex {
  /** By the one path that they name, or else by their partition. Those of every partition are under undefined. */
  readonly #files = new Map<string | Partition | undefined, DeleteFile[]>();

  add(listed: ListedFile): void {
    const { entry, partition } = listed;
    const mark = hash('sha1', `${entry.sequence} ${entry.path}`, 'buffer').readUIntLE(0, MARK_BYTES);
    const file = { ...listed, mark, paths: pathsOf(entry) };
    const place = reachesAll(listed) ? undefined : entry.referencedPath || partition;
    if (!this.#files.get(place)?.push(file)) this.#files.set(place, [file]);
  }

  of(data: ListedFile): DeleteFile[] {
    return [data.entry.path, data.partition, undefined].flatMap(
      (place) => this.#files.get(place)?.filter((file) => mayReach(file, data)) ?? [],
    );
  }
}
