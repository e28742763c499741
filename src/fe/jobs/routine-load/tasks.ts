/** Which messages each BE loads next. */
import type { OffsetRange } from '../../../generated/kafka.ts';

/** Fewer than this are not worth a second file and commit. */
const MESSAGES_PER_BACKEND = 10_000;
/** A row's place in a load holds this much of its offset, so rows on both sides of a multiple would be out of order. */
const OFFSET_PERIOD = 2 ** 40;

export const sizeOf = (ranges: readonly OffsetRange[]): number =>
  ranges.reduce((sum, { from, to }) => sum + to - from, 0);

/** Every partition advances by the same share of its backlog, so that none starves. */
function cutTo(ranges: OffsetRange[], maxMessages: number): OffsetRange[] {
  const share = Math.min(1, maxMessages / sizeOf(ranges));
  let room = maxMessages;
  return ranges.flatMap(({ partition, from, to }) => {
    const count = Math.min(room, Math.ceil((to - from) * share), OFFSET_PERIOD - (from % OFFSET_PERIOD));
    room -= count;
    return count > 0 ? [{ partition, from, to: from + count }] : [];
  });
}

/** A partition goes whole to one task, which keeps its messages in order. */
export function divideIntoTasks(
  ranges: readonly OffsetRange[],
  maxTasks: number,
  maxMessages: number,
): OffsetRange[][] {
  const waiting = ranges.filter(({ from, to }) => to > from).sort((left, right) => sizeOf([right]) - sizeOf([left]));
  const count = Math.min(
    maxTasks,
    waiting.length,
    Math.ceil(sizeOf(waiting) / Math.min(MESSAGES_PER_BACKEND, maxMessages)),
  );
  const tasks = Array.from({ length: count }, () => ({ ranges: [] as OffsetRange[], size: 0 }));
  for (const range of waiting) {
    const lightest = tasks.reduce((least, task) => (task.size < least.size ? task : least));
    lightest.ranges.push(range);
    lightest.size += range.to - range.from;
  }
  return tasks.map((task) => cutTo(task.ranges, maxMessages));
}
