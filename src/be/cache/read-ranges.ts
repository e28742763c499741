import { type ByteRange, splitRange } from '../../storage/object-store.ts';

/** Bytes between two ranges are read only to save a request, and only while they add this little. */
const MAX_WASTE = 0.1;
/** A request takes as long as reading about this much, so a wider gap is not worth bridging. */
const MAX_GAP_BYTES = 1024 * 1024;

/** The fewest spans that cover the ranges within those bounds, in order. */
export function coalesceRanges(ranges: readonly ByteRange[]): ByteRange[] {
  const spans: (ByteRange & { gaps: number })[] = [];
  for (const range of ranges.toSorted((left, right) => left.offset - right.offset)) {
    const last = spans.at(-1);
    const gap = last ? Math.max(0, range.offset - last.offset - last.length) : 0;
    const length = last ? Math.max(last.length, range.offset + range.length - last.offset) : 0;
    if (last && gap <= MAX_GAP_BYTES && last.gaps + gap <= MAX_WASTE * (length - last.gaps - gap)) {
      last.length = length;
      last.gaps += gap;
    } else {
      spans.push({ ...range, gaps: 0 });
    }
  }
  return spans.map(({ offset, length }) => ({ offset, length }));
}

/** Reads all the ranges at once, joining near ones and cutting large ones. Gives each range's bytes, in pieces. */
export async function readRanges(
  ranges: readonly ByteRange[],
  read: (range: ByteRange) => Promise<Buffer>,
): Promise<Buffer[][]> {
  const requests = coalesceRanges(ranges).flatMap((span) => splitRange(span));
  const pieces = await Promise.all(requests.map(async (range) => ({ start: range.offset, data: await read(range) })));
  return ranges.map(({ offset, length }) =>
    pieces
      .filter(({ start, data }) => start < offset + length && start + data.length > offset)
      .map(({ start, data }) => data.subarray(Math.max(0, offset - start), offset + length - start)),
  );
}
