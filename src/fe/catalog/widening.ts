/** A column's type may grow without its files being rewritten. A BE converts their values as it decodes them. */
import { sameType, type Type, type Value } from '../../common/types.ts';
import type { ColumnStats, DataFile } from '../sql/table-source.ts';
import { castLiteral } from '../sql/typing/cast-literal.ts';
import { DOUBLE_DIGITS, exactRange, isExact, isInteger, wholeDigits } from '../sql/typing/kinds.ts';
import { formatValue } from '../sql/typing/literals.ts';
import type { TableColumn, TableDefinition } from './table.ts';

/** Half of a FLOAT's last digit is less than this part of it, or than the least FLOAT. */
const FLOAT_ERROR = 2 ** -23;
const LEAST_FLOAT = 2 ** -149;

/** Whether each value stays itself, and keeps its order. */
export function holdsEvery(from: Type, to: Type): boolean {
  if (sameType(from, to)) return true;
  if (to.kind === 'DATETIME') return from.kind === 'DATE' || (from.kind === 'DATETIME' && from.scale < to.scale);
  if (to.kind === 'DOUBLE') {
    return from.kind === 'FLOAT' || (isInteger(from) && wholeDigits(from) <= DOUBLE_DIGITS);
  }
  if (!isExact(from) || !isExact(to) || to.scale < from.scale) return false;
  if (to.kind === 'DECIMAL') return wholeDigits(to) >= wholeDigits(from);
  return exactRange(to)[0] <= exactRange(from)[0] && exactRange(to)[1] >= exactRange(from)[1];
}

/** What decides how a value is spelled. Undefined if a file's value does not tell its spelling exactly. */
function spellingOf(type: Type): string | undefined {
  if (isExact(type)) return type.kind === 'BOOLEAN' || type.scale > 37 ? undefined : `${type.scale} decimals`;
  return type.kind.startsWith('DATE') && type.scale === 0 ? type.kind : undefined;
}

/** The most bytes that its values take as text. Undefined if they cannot be read as that. */
export function bytesAsText({ type, formerTypes = [] }: TableColumn): number | undefined {
  const spelling = spellingOf(type);
  if (!spelling || formerTypes.some((former) => spellingOf(former.type) !== spelling)) return undefined;
  return formatValue(isExact(type) ? exactRange(type)[0] : 0n, type).length;
}

export function widenedValue(value: Value, from: Type, to: Type): Value {
  return castLiteral({ type: from, value }, to) as Value;
}

function widenedStats({ mayHold: _, ...stats }: ColumnStats, from: Type, to: Type): ColumnStats {
  if (to.kind === 'STRING') return { ...stats, min: null, max: null };
  const convert = (bound: Value, side: number): Value => {
    if (typeof bound !== 'number') return widenedValue(bound, from, to);
    // A FLOAT becomes the DOUBLE that has its digits, which is a little to one side of it.
    return Number.isFinite(bound) ? bound + side * (Math.abs(bound) * FLOAT_ERROR + LEAST_FLOAT) : bound;
  };
  return { ...stats, min: convert(stats.min, -1), max: convert(stats.max, 1) };
}

export function isWidenedSince({ columns }: Pick<TableDefinition, 'columns'>, edition = 0): boolean {
  return columns.some(({ formerTypes }) => formerTypes?.some(({ until }) => until > edition));
}

/** For a file as it was written: the same, with its bounds in the columns' present types. */
export function withPresentTypes(file: DataFile, columns: readonly TableColumn[]): DataFile {
  let { rowGroups } = file;
  for (const { fieldId, type, formerTypes } of columns) {
    const former = formerTypes?.find(({ until }) => until > (file.edition ?? 0));
    if (!former) continue;
    rowGroups = rowGroups.map((group) => {
      const stats = group.stats[fieldId];
      return stats ? { ...group, stats: { ...group.stats, [fieldId]: widenedStats(stats, former.type, type) } } : group;
    });
  }
  return rowGroups === file.rowGroups ? file : { ...file, rowGroups };
}
