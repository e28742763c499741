/** The bounds that prune an outside table's files: from its manifests, else from their partitions. */
import { boundValue } from '../../../common/iceberg/bounds.ts';
import { type ColumnMetrics, findMetrics } from '../../../common/iceberg/metrics.ts';
import type { Value } from '../../../common/types.ts';
import type { LakeFile } from '../../../generated/lake.ts';
import type { ColumnStats, Probe, RowGroup } from '../../sql/table-source.ts';
import { dayOf, FIRST_MICROS, LAST_MICROS, MICROS_PER_DAY, MICROS_PER_SECOND } from '../../sql/typing/calendar.ts';
import { type TimeZone, wallClock } from '../../sql/typing/time-zone.ts';
import type { Partition } from './partitions.ts';
import { boundsOfPartition } from './transforms.ts';

type Stats = RowGroup['stats'];
type Bounds = [min: Value, max: Value];

const UNBOUNDED: Bounds = [null, null];
/** Writers disagree on the order of UUIDs. */
const ORDERED = /^(boolean|int|long|float|double|decimal.*|date|time|timestamp|timestamptz|string)$/;
/** For an FE and a BE whose zone data differ. */
const ZONE_SLACK_MICROS = 3600n * MICROS_PER_SECOND;

/** Enough for the columns that queries prune by. A wide table's would take far more memory than its manifests. */
const KEPT_COLUMNS = 4;

interface Lazy {
  compute(fieldId: number): ColumnStats | undefined;
  /** The latest first. */
  kept: [fieldId: string, stats: ColumnStats | undefined][];
}

const LAZY: ProxyHandler<Lazy> = {
  get(lazy, fieldId) {
    if (typeof fieldId === 'symbol') return undefined;
    for (const [id, stats] of lazy.kept) if (id === fieldId) return stats;
    const stats = lazy.compute(Number(fieldId));
    lazy.kept = [[fieldId, stats], ...lazy.kept.slice(0, KEPT_COLUMNS - 1)];
    return stats;
  },
};

/** Most columns of most files are never asked about. */
const lazily = (compute: Lazy['compute']): Stats => new Proxy({ compute, kept: [] }, LAZY) as unknown as Stats;

function boundsIn({ lower, upper, mayHoldNan }: ColumnMetrics, type: string): Bounds | undefined {
  if (!lower || !upper || (mayHoldNan && (type === 'float' || type === 'double'))) return undefined;
  const bounds: Bounds = [boundValue(lower, type), boundValue(upper, type)];
  // A string that was cut within a character no longer orders as its bytes did.
  const isUsable = (bound: Value): boolean =>
    bound !== null && !Number.isNaN(bound) && !(typeof bound === 'string' && bound.includes('\ufffd'));
  return bounds.every(isUsable) ? bounds : undefined;
}

export class Statistics {
  readonly #types: ReadonlyMap<number, string>;
  readonly #zone: TimeZone;
  /** By day. */
  readonly #offsets = new Map<bigint, bigint>();

  /** `types` are those of the primitive columns, by field id. Instants are read in `zone`. */
  constructor(types: ReadonlyMap<number, string>, zone: TimeZone) {
    this.#types = types;
    this.#zone = zone;
  }

  ofFile(file: LakeFile, partition: Partition): Stats {
    return lazily((fieldId) => this.#ofFile(file, partition, fieldId));
  }

  /** `metrics` are from the footer, and `whole` are the file's. */
  ofRowGroup(whole: Stats, fileRows: number, rowCount: number, metrics: Buffer): Stats {
    return lazily((fieldId) => {
      const [outer, own, type] = [whole[fieldId], findMetrics(metrics, fieldId), this.#types.get(fieldId)];
      if (outer?.nullCount === fileRows) return { ...outer, nullCount: rowCount };
      const bounds = own && type && boundsIn(own, type);
      // Where the NULLs cannot be counted: no fewer than there are, yet not every row.
      const most = outer && Math.min(outer.nullCount, Math.max(rowCount - 0.5, 0));
      const nullCount = most === 0 ? 0 : (own?.nullCount ?? most);
      if (nullCount === undefined || !type) return undefined;
      const [min, max] = bounds ? this.#asRead(bounds, type) : [outer?.min ?? null, outer?.max ?? null];
      return { min, max, nullCount, mayHold: outer?.mayHold };
    });
  }

  /** As a query reads a value of that column. */
  valueAsRead(value: Value, fieldId: number): Value {
    return typeof value === 'bigint' && this.#types.get(fieldId) === 'timestamptz'
      ? wallClock(this.#zone, value)
      : value;
  }

  #ofFile({ metrics, rowCount }: LakeFile, partition: Partition, fieldId: number): ColumnStats | undefined {
    const type = this.#types.get(fieldId);
    if (!type) return undefined;
    const own = findMetrics(metrics, fieldId);
    const fields = partition.fields.filter(({ sourceId }) => sourceId === fieldId);
    const [first] = fields;
    const nullCount = own?.nullCount ?? (first && (first.value === null ? rowCount : 0));
    if (nullCount === undefined) return undefined;
    let bounds = own && boundsIn(own, type);
    for (const { value, transform } of fields)
      bounds ??= value === null ? undefined : boundsOfPartition(value, transform, type);
    const [min, max] = this.#asRead(bounds ?? UNBOUNDED, type);
    const isMoved = type === 'timestamptz' && ('name' in this.#zone || this.#zone.offsetSeconds !== 0);
    const bucket = isMoved ? undefined : fields.find(({ bucketOf, value }) => bucketOf && typeof value === 'bigint');
    const mayHold = bucket && (({ value }: Probe) => (bucket.bucketOf?.(value) ?? bucket.value) === bucket.value);
    return { min, max, nullCount, mayHold };
  }

  #asRead(bounds: Bounds, type: string): Bounds {
    const [min, max] = bounds;
    if (!ORDERED.test(type)) return UNBOUNDED;
    if (typeof min !== 'bigint' || typeof max !== 'bigint' || !/^(date|timestamp)/.test(type)) return bounds;
    const unit = type === 'date' ? MICROS_PER_DAY : 1n;
    if (min * unit < FIRST_MICROS || max * unit > LAST_MICROS) return UNBOUNDED;
    if (type !== 'timestamptz') return bounds;
    if (!('name' in this.#zone)) return [wallClock(this.#zone, min), wallClock(this.#zone, max)];
    // Builds of the zone data disagree on earlier times.
    if (min < 0n) return UNBOUNDED;
    // A clock that is put back runs through the same hour twice.
    const around = (micros: bigint): bigint[] =>
      [-1n, 0n, 1n, 2n].map((days) => this.#offsetOn(dayOf(micros) + days)).sort((left, right) => Number(left - right));
    return [min + (around(min)[0] as bigint) - ZONE_SLACK_MICROS, max + (around(max)[3] as bigint) + ZONE_SLACK_MICROS];
  }

  #offsetOn(day: bigint): bigint {
    const start = day * MICROS_PER_DAY;
    if (!this.#offsets.has(day)) this.#offsets.set(day, wallClock(this.#zone, start) - start);
    return this.#offsets.get(day) as bigint;
  }
}
