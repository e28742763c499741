/** The spellings of a workload group's limits. Each statement takes them all. */
import { BulkheadError } from '../errors.ts';
import { DEFAULT_LIMITS, MAX_INT32, SHARES_PER_WEIGHT, type WorkloadLimits } from './model.ts';
import { decimal, dividedBy, fraction, integer, orUnset, percent, type Range, truth, zeroMeans } from './ranges.ts';

type Limits = Partial<WorkloadLimits>;

interface Property extends Range<number | boolean> {
  field: keyof WorkloadLimits;
  /** What else this spelling sets. */
  also?: Limits;
  /** What it sets unless that is or was given. */
  defaults?: Limits;
}

/** As in StarRocks: the nanoseconds fit 63 bits. */
export const MAX_CPU_SECONDS = 9_223_372_036;

/** The queue that comes with a limit on concurrency, unless its size is given. */
export const USUAL_QUEUE_SIZE = 1024;

const HARD: Limits = { softMemoryLimit: false };
const count = integer(0, Number.MAX_SAFE_INTEGER);
const bandwidth = orUnset(integer(1, Number.MAX_SAFE_INTEGER), 0);

const PROPERTIES = new Map<string, Property>(
  Object.entries<Property>({
    cpu_share: {
      field: 'cpuWeight',
      ...orUnset(dividedBy(integer(1, 10_000), SHARES_PER_WEIGHT), DEFAULT_LIMITS.cpuWeight),
    },
    cpu_weight: { field: 'cpuWeight', ...decimal(1, 1000) },
    cpu_quota: { field: 'cpuWeight', ...integer(1, 100) },
    min_cpu_percent: { field: 'minCpuPercent', ...percent(0, 100) },
    max_cpu_percent: { field: 'maxCpuPercent', ...percent(1, 100) },
    cpu_hard_limit: { field: 'maxCpuPercent', ...orUnset(percent(1, 100), DEFAULT_LIMITS.maxCpuPercent) },
    // Linux runs on at most 8192 CPUs. The backends that are present bound it further.
    exclusive_cpu_cores: { field: 'exclusiveCpuCores', ...integer(0, 8191) },
    memory_limit: { field: 'memoryPercent', ...orUnset(percent(0.01, 100), DEFAULT_LIMITS.memoryPercent) },
    max_memory_percent: { field: 'memoryPercent', ...percent(1, 100), also: HARD },
    mem_limit: { field: 'memoryPercent', ...fraction, also: HARD },
    memory_quota: { field: 'memoryPercent', ...percent(1, 70) },
    enable_memory_overcommit: { field: 'softMemoryLimit', ...truth },
    soft_memory_limit: { field: 'softMemoryLimit', ...truth },
    min_memory_percent: { field: 'minMemoryPercent', ...percent(0, 100) },
    spill_mem_limit_threshold: { field: 'spillThresholdPercent', ...fraction },
    max_concurrency: {
      field: 'maxConcurrency',
      ...integer(1, MAX_INT32),
      defaults: { maxQueueSize: USUAL_QUEUE_SIZE },
    },
    concurrency_limit: {
      field: 'maxConcurrency',
      ...zeroMeans(integer(1, MAX_INT32), MAX_INT32),
      defaults: { maxQueueSize: USUAL_QUEUE_SIZE, queueTimeoutMs: 300_000 },
    },
    max_queue_size: { field: 'maxQueueSize', ...integer(0, MAX_INT32) },
    queue_timeout: { field: 'queueTimeoutMs', ...integer(0, MAX_INT32) },
    big_query_cpu_second_limit: { field: 'bigQueryCpuSeconds', ...integer(0, MAX_CPU_SECONDS) },
    big_query_scan_rows_limit: { field: 'bigQueryScanRows', ...count },
    big_query_mem_limit: { field: 'bigQueryMemoryBytes', ...count },
    query_max_cpu_percent: { field: 'queryMaxCpuPercent', ...percent(1, 100) },
    query_max_memory_percent: { field: 'queryMaxMemoryPercent', ...percent(1, 100) },
    remote_read_bytes_per_second: { field: 'remoteReadBytesPerSecond', ...bandwidth },
    remote_write_bytes_per_second: { field: 'remoteWriteBytesPerSecond', ...bandwidth },
  }),
);

function propertyNamed(name: string): Property {
  const property = PROPERTIES.get(name);
  if (property) return property;
  const known = [...PROPERTIES.keys()].join(', ');
  throw new BulkheadError('INVALID', `Property '${name}' is not supported; a workload group takes ${known}`);
}

/** The limits that are set once a statement's properties are added to `before`. */
export function parseLimits(properties: readonly (readonly [string, string])[], before: Limits = {}): Limits {
  const given = properties.map(([key, text]) => ({ name: key.toLowerCase(), text: text.trim() }));
  const reserves = given.some(({ name, text }) => name === 'exclusive_cpu_cores' && Number(text) > 0);
  let limits = before;
  const spellings = new Map<string, string>();
  for (const { name, text } of given) {
    const { field, expected, parse, also, defaults } = propertyNamed(name);
    for (const set of [field, ...Object.keys(also ?? {})]) {
      const earlier = spellings.get(set);
      if (earlier !== undefined) {
        throw new BulkheadError('INVALID', `Properties '${earlier}' and '${name}' set the same limit; give it once`);
      }
      spellings.set(set, name);
    }
    // StarRocks makes users clear the weight when they reserve cores.
    const value = reserves && name === 'cpu_weight' && text === '0' ? DEFAULT_LIMITS.cpuWeight : parse(text);
    if (value === undefined) {
      throw new BulkheadError('INVALID', `Property '${name}' cannot be '${text}': expected ${expected}`);
    }
    limits = { ...defaults, ...limits, ...also, [field]: value };
  }
  return limits;
}

/** Refuses limits that contradict each other. */
export function checkLimits(limits: WorkloadLimits): void {
  const { minCpuPercent, maxCpuPercent, exclusiveCpuCores, minMemoryPercent, memoryPercent } = limits;
  if (!limits.softMemoryLimit && minMemoryPercent > memoryPercent) {
    const allowed = `expected 0 to the group's hard memory limit, which is ${memoryPercent}`;
    throw new BulkheadError('INVALID', `min_memory_percent cannot be ${minMemoryPercent}: ${allowed}`);
  }
  if (minCpuPercent > maxCpuPercent) {
    const allowed = `expected 0 to max_cpu_percent, which is ${maxCpuPercent}`;
    throw new BulkheadError('INVALID', `min_cpu_percent cannot be ${minCpuPercent}: ${allowed}`);
  }
  if (minCpuPercent > 0 && exclusiveCpuCores > 0) {
    throw new BulkheadError('INVALID', 'A group with exclusive_cpu_cores cannot have a min_cpu_percent; set one to 0');
  }
}
