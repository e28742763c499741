/** The part of a write that deletes rows by their ids. */
import type { DeletedRows, TableSink_Deletes } from '../../generated/load.ts';
import type { Deletion } from '../catalog/change.ts';
import type { Scalar } from '../sql/relation.ts';
import type { RowIds } from '../sql/row-ids.ts';
import { RowSet } from '../sql/row-set.ts';

/** As TableSink.Deletes describes them. `rowIds` is that of the sources whose ids they are. */
export interface RowDeletes {
  rowIds: RowIds;
  rowId: Scalar;
  stored?: Scalar;
  tallied?: Scalar;
  repeatMessage?: string;
}

/** In the order in which `sinkDeletes` asks for their positions. */
export const extrasOf = (deletes?: RowDeletes): (Scalar | undefined)[] => [
  deletes?.rowId,
  deletes?.stored,
  deletes?.tallied,
];

export function sinkDeletes(
  deletes: RowDeletes,
  positionOf: (extra?: Scalar) => number | undefined,
): TableSink_Deletes {
  const [idColumn = 0, storedColumn, talliedColumn] = extrasOf(deletes).map(positionOf);
  return { idColumn, storedColumn, talliedColumn, repeatMessage: deletes.repeatMessage ?? '' };
}

/** A file may come several times, which `settled` puts right. */
export function deletionsOf({ groups }: DeletedRows, rowIds: RowIds): Deletion[] {
  return groups.map(({ number, rows }) => {
    const { rowGroup, ...file } = rowIds.placeOf(number);
    return { ...file, rowGroups: { [rowGroup]: RowSet.fromBytes(rows) } };
  });
}
