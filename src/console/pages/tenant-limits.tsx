/** The dialogs that create, change and drop a tenant. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { DEFAULT_LIMITS, MAX_INT32 } from '../../common/workload/model.ts';
import { USUAL_QUEUE_SIZE } from '../../common/workload/properties.ts';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import type { Row } from '../live.ts';
import { Field } from '../parts/field.tsx';
import { StatementDialog } from '../parts/statement-dialog.tsx';

interface Limit {
  property: string;
  /** In SHOW TENANTS, if not the same. */
  column?: string;
  label: string;
  hint: string;
  /** What an empty field stands for. */
  initial: number | boolean;
}

const LIMITS: Limit[] = [
  {
    property: 'cpu_weight',
    column: 'cpu_quota',
    label: 'CPU weight',
    hint: 'Its share when cores are contended',
    initial: DEFAULT_LIMITS.cpuWeight,
  },
  {
    property: 'max_cpu_percent',
    label: 'CPU cap, %',
    hint: 'Holds on an idle BE too',
    initial: DEFAULT_LIMITS.maxCpuPercent,
  },
  {
    property: 'exclusive_cpu_cores',
    label: 'Exclusive cores',
    hint: 'On each BE, in place of the weight',
    initial: DEFAULT_LIMITS.exclusiveCpuCores,
  },
  {
    property: 'memory_limit',
    column: 'memory_quota',
    label: 'Memory, %',
    hint: "Of each BE's limit",
    initial: DEFAULT_LIMITS.memoryPercent,
  },
  {
    property: 'soft_memory_limit',
    label: 'Memory limit',
    hint: 'A soft one may use what is spare',
    initial: DEFAULT_LIMITS.softMemoryLimit,
  },
  {
    property: 'max_concurrency',
    label: 'Queries at once',
    hint: 'On each FE. Others queue',
    initial: DEFAULT_LIMITS.maxConcurrency,
  },
  {
    property: 'max_queue_size',
    label: 'Queue length',
    hint: 'Queries beyond it are refused',
    initial: USUAL_QUEUE_SIZE,
  },
  { property: 'queue_timeout', label: 'Queue timeout, ms', hint: '0 for none', initial: DEFAULT_LIMITS.queueTimeoutMs },
];

const SOFTNESS = [
  ['true', 'soft'],
  ['false', 'hard'],
] as const;

const isUnlimited = (tenant: Row | undefined): boolean => Number(tenant?.max_concurrency ?? MAX_INT32) === MAX_INT32;

function presentValue(tenant: Row | undefined, { property, column = property, initial }: Limit): string {
  // With no limit on concurrency, a queue of 0 was never chosen.
  if (property === 'max_queue_size' && isUnlimited(tenant) && tenant?.[column] === '0') return String(initial);
  return tenant?.[column]?.replace('%', '') ?? String(initial);
}

/** Creates a tenant when given none. Only what the user changes is sent, so other limits stay exactly as they are. */
export function LimitsDialog({ tenant }: { tenant?: Row }): JSX.Element {
  const [name, setName] = useState(tenant?.Name ?? '');
  const [typed, setTyped] = useState<Row>({});
  const gainsQueue = isUnlimited(tenant) && Boolean(typed.max_concurrency?.trim());
  const changes = LIMITS.flatMap((limit) => {
    const present = presentValue(tenant, limit);
    const wanted = (typed[limit.property] ?? present).trim() || String(limit.initial);
    const isChanged = wanted !== present || (gainsQueue && limit.property === 'max_queue_size');
    return isChanged ? `${quoteText(limit.property)} = ${quoteText(wanted)}` : [];
  });
  const properties = changes.length > 0 ? ` PROPERTIES (\n  ${changes.join(',\n  ')}\n)` : '';
  const statement = `${tenant ? 'ALTER' : 'CREATE'} TENANT ${quoteName(name)}${properties}`;
  const isComplete = tenant ? changes.length > 0 : name !== '';
  const texts = tenant
    ? { title: `Edit tenant ${name}`, verb: 'Save', done: `Tenant ${name} was changed.` }
    : {
        title: 'New tenant',
        verb: 'Create',
        done: `Tenant ${name} was created. Next, give it access and bind its users.`,
      };

  const fieldOf = (limit: Limit): JSX.Element => {
    const { property, label, hint, initial } = limit;
    const present = presentValue(tenant, limit);
    return (
      <Field
        key={property}
        name={property}
        label={label}
        hint={hint}
        value={typed[property] ?? (present === String(MAX_INT32) ? '' : present)}
        placeholder={initial === MAX_INT32 ? 'no limit' : String(initial)}
        options={typeof initial === 'boolean' ? SOFTNESS : undefined}
        onChange={(value) => setTyped((before) => ({ ...before, [property]: value }))}
      />
    );
  };
  return (
    <StatementDialog {...texts} statements={isComplete ? [statement] : []}>
      {!tenant && <Field label="Name" value={name} onChange={setName} required />}
      <div class="fields">{LIMITS.map(fieldOf)}</div>
    </StatementDialog>
  );
}

export function DropDialog({ tenant }: { tenant: string }): JSX.Element {
  return (
    <StatementDialog
      title={`Drop tenant ${tenant}?`}
      verb="Drop"
      statements={[`DROP TENANT ${quoteName(tenant)}`]}
      done={`Tenant ${tenant} was dropped.`}
      isDestructive
    >
      <p>Its users remain, without its grants and its limits.</p>
    </StatementDialog>
  );
}
