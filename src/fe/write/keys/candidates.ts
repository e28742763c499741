/** Which row groups of a table may hold the keys of a load. */
import { firstNot } from '../../../common/bisect.ts';
import type { Value } from '../../../common/types.ts';
import type { TableColumn } from '../../catalog/table.ts';
import type { MayPass } from '../../planner/splits.ts';
import { compareValues, type PresentValue } from '../../planner/values.ts';
import type { DataFile } from '../../sql/table-source.ts';

/** Where the values of one column lie. */
interface Spread {
  /** Inclusive. Undefined if they could be anywhere. */
  ranges: [min: PresentValue, max: PresentValue][] | undefined;
  hasNull: boolean;
}

function mayMeet({ fieldId }: TableColumn, { ranges, hasNull }: Spread): MayPass {
  const sorted = ranges?.toSorted(([left], [right]) => compareValues(left, right)) ?? [];
  // For each range, the greatest end of it and those before it.
  const reach: PresentValue[] = [];
  for (const [, max] of sorted) {
    const before = reach.at(-1) ?? max;
    reach.push(compareValues(before, max) > 0 ? before : max);
  }
  return ({ stats, rowCount }) => {
    const known = stats[fieldId];
    if (!known || (hasNull && known.nullCount > 0)) return true;
    if (known.nullCount === rowCount) return false;
    if (!ranges || known.min === null || known.max === null) return true;
    const { min } = known;
    const first = sorted[firstNot(0, reach.length, (at) => compareValues(reach[at] as PresentValue, min) < 0)];
    return first !== undefined && compareValues(first[0], known.max) <= 0;
  };
}

function byEachColumn(keys: readonly TableColumn[], spreadOf: (key: TableColumn, index: number) => Spread): MayPass {
  const tests = keys.map((key, index) => mayMeet(key, spreadOf(key, index)));
  return (group) => tests.every((test) => test(group));
}

export function hasNulls(files: readonly DataFile[], { fieldId }: TableColumn): boolean {
  return files.some(({ rowGroups }) => rowGroups.some(({ stats }) => stats[fieldId]?.nullCount !== 0));
}

/** From the bounds of the load's own row groups. */
export function nearFiles(keys: readonly TableColumn[], files: readonly DataFile[]): MayPass {
  const groups = files.flatMap(({ rowGroups }) => rowGroups);
  return byEachColumn(keys, (key) => {
    const ranges: Spread['ranges'] = [];
    const hasNull = hasNulls(files, key);
    for (const { stats, rowCount } of groups) {
      const { min = null, max = null, nullCount } = stats[key.fieldId] ?? {};
      if (nullCount === rowCount) continue;
      if (min === null || max === null) return { ranges: undefined, hasNull };
      ranges.push([min, max]);
    }
    return { ranges, hasNull };
  });
}

/** From the keys themselves. */
export function nearKeys(keys: readonly TableColumn[], rows: readonly Value[][]): MayPass {
  return byEachColumn(keys, (_, index) => {
    const values = rows.map((row) => row[index] ?? null).filter((value) => value !== null);
    return { ranges: values.map((value) => [value, value]), hasNull: values.length < rows.length };
  });
}
