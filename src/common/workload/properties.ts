/** The spellings of a workload group's limits. Each statement takes them all. */
import { BulkheadError } from '../errors.ts';
import { DEFAULT_LIMITS, SHARES_PER_WEIGHT, type WorkloadLimits } from './model.ts';

interface Range {
  /** Completes "expected ..." in an error. */
  expected: string;
  /** Undefined for a value that is refused. */
  parse(text: string): number | undefined;
}

interface Property extends Range {
  field: keyof WorkloadLimits;
}

function range(noun: string, form: RegExp, min: number, max: number): Range {
  const parse = (text: string): number | undefined => {
    const value = Number.parseFloat(text);
    return form.test(text) && value >= min && value <= max ? value : undefined;
  };
  return { expected: `${noun} from ${min} to ${max}`, parse };
}

const integer = (min: number, max: number): Range => range('an integer', /^\d+$/, min, max);
const decimal = (min: number, max: number): Range => range('a number', /^\d+(\.\d+)?$/, min, max);
const percent = (min: number, max: number): Range => range('a percentage', /^\d+(\.\d+)?%?$/, min, max);

/** Doris writes -1 for a property that is not set. */
function orUnset({ expected, parse }: Range, unset: number): Range {
  return { expected: `${expected}, or -1 for the default`, parse: (text) => (text === '-1' ? unset : parse(text)) };
}

function dividedBy({ expected, parse }: Range, divisor: number): Range {
  return {
    expected,
    parse(text) {
      const value = parse(text);
      return value === undefined ? undefined : value / divisor;
    },
  };
}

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

/** The limits that a statement's properties set. */
export function parseLimits(properties: readonly (readonly [string, string])[]): Partial<WorkloadLimits> {
  const given = properties.map(([key, text]) => ({ name: key.toLowerCase(), text: text.trim() }));
  const reserves = given.some(({ name, text }) => name === 'exclusive_cpu_cores' && Number(text) > 0);
  const limits: Partial<WorkloadLimits> = {};
  const spellings = new Map<keyof WorkloadLimits, string>();
  for (const { name, text } of given) {
    const { field, expected, parse } = propertyNamed(name);
    const earlier = spellings.get(field);
    if (earlier !== undefined) {
      throw new BulkheadError('INVALID', `Properties '${earlier}' and '${name}' set the same limit; give it once`);
    }
    spellings.set(field, name);
    // StarRocks makes users clear the weight when they reserve cores.
    const value = reserves && name === 'cpu_weight' && text === '0' ? DEFAULT_LIMITS.cpuWeight : parse(text);
    if (value === undefined) {
      throw new BulkheadError('INVALID', `Property '${name}' cannot be '${text}': expected ${expected}`);
    }
    limits[field] = value;
  }
  return limits;
}

/** Refuses limits that contradict each other. */
export function checkLimits({ minCpuPercent, maxCpuPercent, exclusiveCpuCores }: WorkloadLimits): void {
  if (minCpuPercent > maxCpuPercent) {
    const allowed = `expected 0 to max_cpu_percent, which is ${maxCpuPercent}`;
    throw new BulkheadError('INVALID', `min_cpu_percent cannot be ${minCpuPercent}: ${allowed}`);
  }
  if (minCpuPercent > 0 && exclusiveCpuCores > 0) {
    throw new BulkheadError('INVALID', 'A group with exclusive_cpu_cores cannot have a min_cpu_percent; set one to 0');
  }
}
