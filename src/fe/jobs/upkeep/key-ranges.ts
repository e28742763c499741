/**
 * Which files of a key table to merge so that their ranges stop overlapping.
 *
 * A file's density is its share of all the rows within its range, and is 1 if it overlaps nothing. A merge has to
 * multiply the mean density of its rows by some gain, so a row is rewritten about log(table / file) / log(gain) times.
 */
import type { TableColumn } from '../../catalog/table.ts';
import { compareValues, type PresentValue } from '../../planner/values.ts';
import { liveRows, liveRowsOf } from '../../sql/deletes.ts';
import type { DataFile, RowGroup } from '../../sql/table-source.ts';

/** While loads keep coming, about three alike files merge. */
export const BUSY_GAIN = 2.5;
/** A tenth of the rows are out of place. */
export const QUIET_GAIN = 1.38;
/** Any overlap is worth a merge. */
export const ANY_GAIN = 0;

const MAX_MERGED_ROWS = 8_000_000;
const MAX_MERGED_BYTES = 256 * 1024 * 1024;
const MAX_MERGED_FILES = 256;
/** Each costs a pass over the partition's files. */
const MAX_SEEDS = 256;
/** Longer bounds may have been cut and rounded up. */
const TRUSTED_BYTES = 56;

/** Leading sort columns. Those that statistics cannot tell are taken to lie inwards, so sorted files never overlap. */
interface Edge {
  values: (PresentValue | null)[];
  isLow: boolean;
  /** Half of its row group's. */
  rows: number;
  /** How many of the partition's rows come before it, and its number among the edges. */
  rank: number;
  place: number;
}

interface Span {
  file: DataFile;
  low: Edge;
  high: Edge;
  rows: number;
  width: number;
}

function edgeOf(group: RowGroup, columns: readonly TableColumn[], isLow: boolean): Edge {
  const values: Edge['values'] = [];
  for (const { fieldId } of columns) {
    const { min = null, max = null, nullCount = 0 } = group.stats[fieldId] ?? {};
    const bound = isLow ? (nullCount > 0 ? null : min) : max;
    const bytes = typeof bound === 'string' || Buffer.isBuffer(bound) ? Buffer.from(bound) : undefined;
    values.push(bytes?.subarray(0, TRUSTED_BYTES) ?? bound);
    const isOneValue = nullCount === 0 && min !== null && max !== null && compareValues(min, max) === 0;
    if (!(isOneValue || nullCount === group.rowCount) || (bytes?.length ?? 0) > TRUSTED_BYTES) break;
  }
  return { values, isLow, rows: liveRows(group) / 2, rank: 0, place: 0 };
}

function compareEdges(left: Edge, right: Edge): number {
  for (const [index, value] of left.values.entries()) {
    const other = right.values[index];
    if (other === undefined) return right.isLow ? -1 : 1;
    const order =
      value === null || other === null ? Number(other === null) - Number(value === null) : compareValues(value, other);
    if (order !== 0) return order;
  }
  if (left.values.length < right.values.length) return left.isLow ? 1 : -1;
  return Number(left.isLow) - Number(right.isLow);
}

function spansOf(files: readonly DataFile[], columns: readonly TableColumn[]): Span[] {
  const edges = files.map(({ rowGroups }) =>
    rowGroups.flatMap((group) => [edgeOf(group, columns, true), edgeOf(group, columns, false)]),
  );
  let rank = 0;
  for (const [place, edge] of edges.flat().sort(compareEdges).entries()) {
    Object.assign(edge, { rank, place });
    rank += edge.rows;
  }
  return files.map((file, index) => {
    const [low, high] = [edges[index]?.[0], edges[index]?.at(-1)] as [Edge, Edge];
    const rows = liveRowsOf([file]);
    return { file, low, high, rows, width: Math.max(rows, high.rank + high.rows - low.rank) };
  });
}

const overlap = (left: Span, right: Span): boolean =>
  left.low.place < right.high.place && right.low.place < left.high.place;

function gainOf(spans: readonly Span[]): number {
  const rows = spans.reduce((sum, span) => sum + span.rows, 0);
  const width =
    Math.max(...spans.map(({ high }) => high.rank + high.rows)) - Math.min(...spans.map(({ low }) => low.rank));
  const meanLog = spans.reduce((sum, span) => sum + span.rows * Math.log(span.rows / span.width), 0) / rows;
  return rows / Math.max(rows, width) / Math.exp(meanLog);
}

/** The most of those that the seed overlaps which fit one merge and bring the gain. Wide ones go first. */
function mergeAround(seed: Span, spans: readonly Span[], gain: number): Span[] | undefined {
  const level = ({ width }: Span): number => Math.round(Math.log2(seed.width / width) / 2);
  const others = spans
    .filter((span) => span !== seed && overlap(span, seed) && (gain === ANY_GAIN || span.width <= 2 * seed.width))
    .sort((left, right) => level(left) - level(right) || left.low.place - right.low.place);
  const group = [seed];
  let [rows, bytes, best] = [seed.rows, seed.file.sizeBytes, 0];
  for (const span of others.slice(0, MAX_MERGED_FILES - 1)) {
    rows += span.rows;
    bytes += span.file.sizeBytes;
    if (group.length > 1 && (rows > MAX_MERGED_ROWS || bytes > MAX_MERGED_BYTES)) break;
    group.push(span);
    if (gainOf(group) >= gain) best = group.length;
  }
  return best > 0 ? group.slice(0, best) : undefined;
}

/** `files` are those of one partition, each sorted by `columns`. Only those that are `eligible` take part. */
export function chooseOverlapping(
  files: readonly DataFile[],
  columns: readonly TableColumn[],
  gain: number,
  eligible: (file: DataFile) => boolean = () => true,
): DataFile[] | undefined {
  if (files.filter(eligible).length < 2) return undefined;
  const spans = spansOf(files, columns).filter(({ file }) => eligible(file));
  const seeds = spans
    .filter(({ rows, width }) => width > rows * Math.max(gain, 1))
    .sort((left, right) => right.width - left.width);
  for (const seed of seeds.slice(0, MAX_SEEDS)) {
    const merge = mergeAround(seed, spans, gain);
    if (merge) return merge.map(({ file }) => file);
  }
  return undefined;
}
