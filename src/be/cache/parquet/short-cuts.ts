import { numberIn } from '../../../common/thrift.ts';
import type { ShortCut } from '../../engine/cache-addon.ts';
import type { Excerpt, WantedColumn, Zone } from './excerpt.ts';
import { ELEMENT } from './schema.ts';

const DECIMAL_BYTES = 16;

/** Whether the values that the file holds need no conversion. */
function isStoredAsWanted({ type, part }: WantedColumn, zone: Zone): boolean {
  const stored = part?.column;
  if (!stored || stored.members || stored.rescale || stored.type.kind !== type.kind) return false;
  if (type.kind === 'DATETIME') {
    return stored.type.scale === 6 && !(stored.isInstant && (zone.zoneName || zone.zoneOffsetSeconds));
  }
  if (type.kind !== 'DECIMAL') return true;
  const isUsualLength = (numberIn(stored.element, ELEMENT.typeLength) || DECIMAL_BYTES) === DECIMAL_BYTES;
  return isUsualLength && stored.type.precision === type.precision && stored.type.scale === type.scale;
}

/** For each column of an excerpt, what the engine needs to try its own reader first. */
export function shortCutsOf(wanted: readonly WantedColumn[], { checks }: Excerpt, zone: Zone = {}): ShortCut[] {
  let next = 0;
  return wanted.map((column) => {
    const [chunk] = column.chunks;
    const place = checks[next];
    next += column.chunks.length;
    if (!chunk || !place || !isStoredAsWanted(column, zone)) return undefined;
    const { element, isOptional } = chunk.column;
    const physical = numberIn(element, ELEMENT.type) ?? 0;
    return { offset: place.offset, length: place.length, physical, codec: chunk.codec, isOptional };
  });
}
