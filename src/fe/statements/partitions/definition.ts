/** Checks PARTITION BY, and finds the partitions that a table starts with. */
import { invalid } from '../../../common/errors.ts';
import { cutOf, isTimeUnit, isWithinDay } from '../../catalog/partitions/cuts.ts';
import { dynamicChanges, dynamicRulesOf } from '../../catalog/partitions/dynamic.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { checkExpiry, expiryOf } from '../../catalog/partitions/expiry.ts';
import { Layout, type NewPartition } from '../../catalog/partitions/layout.ts';
import { type ListedPartition, partitionsListed } from '../../catalog/partitions/listed.ts';
import { type Partitioned, schemeOf, withDayUnits } from '../../catalog/partitions/scheme.ts';
import type { Partitioning, TableColumn } from '../../catalog/table.ts';
import { RetentionCondition } from '../../query/retention-condition.ts';
import { checkName } from '../../sql/names.ts';
import { hasDate } from '../../sql/typing/kinds.ts';
import type { Execution } from '../../state/session/execution.ts';
import { checkPartitionProperties } from '../tables/table-properties.ts';

/** A statement's has a list, though perhaps an empty one. */
export type WrittenPartitioning = Partitioning & { listed?: ListedPartition[] };

/** About 140 years of microseconds, which a message holds exactly. */
const MAX_PERIOD = 2n ** 52n;
const MAX_PERIOD_COUNT = 100_000;

function checkTerm({ unit: written, count }: Partitioning['columns'][number], { name, type }: TableColumn) {
  const unit = written?.toLowerCase();
  if (unit === undefined) return { name };
  if (!isTimeUnit(unit) || !hasDate(type)) {
    throw invalid(
      'PARTITION BY date_trunc or time_slice takes a DATE or DATETIME column, and a unit from second to year',
    );
  }
  if (count === undefined) return { name, unit };
  const isTooFine = type.kind === 'DATE' && isWithinDay(unit);
  if (isTooFine || count < 1 || count > MAX_PERIOD_COUNT || cutOf(unit, count, type).length > MAX_PERIOD) {
    throw invalid(`PARTITION BY time_slice cannot cut '${name}' into periods of ${count} ${unit}`);
  }
  return { name, unit, count };
}

/** `found` are the columns that it names. */
export function checkPartitioning({ listed, ...written }: WrittenPartitioning, found: TableColumn[]): Partitioning {
  const columns = written.columns.map((term, place) => checkTerm(term, found[place] as TableColumn));
  const checked = { ...written, columns };
  if (!listed) return checked;
  const automatic = withDayUnits(checked, found);
  const hasUnits = (listed.length > 0 && !written.automatic ? checked : automatic).columns.some(({ unit }) => unit);
  return written.automatic || hasUnits ? { ...automatic, automatic: written.automatic ?? 'AUTO' } : checked;
}

export function checkRetention(table: Partitioned): void {
  dynamicRulesOf(table);
  checkExpiry(table);
}

export async function checkRetentionCondition(table: Partitioned, { globals, signal }: Execution): Promise<void> {
  const { condition } = expiryOf(table);
  if (condition === undefined) return;
  await new RetentionCondition(condition, schemeOf(table), Date.now(), globals.get('time_zone'), signal).check();
}

export function withListed(
  table: Partitioned,
  layout: Layout,
  listed: readonly ListedPartition[],
  kind: 'listed' | 'temporary' = 'listed',
): Layout {
  const present = (kind === 'temporary' ? layout.temporary : layout.regular).ranges;
  const added = partitionsListed(listed, schemeOf(table), present).map((partition) => ({ ...partition, kind }));
  for (const one of listed) {
    if (!('name' in one)) continue;
    checkName('partition', one.name);
    checkPartitionProperties(one.properties ?? []);
  }
  return edited(layout, { removed: [], added });
}

/** For a new table: those of `given`, and those that dynamic partitioning wants. */
export async function firstPartitions(
  table: Partitioned,
  given: { listed?: readonly ListedPartition[]; copied?: NewPartition[] },
  execution: Execution,
): Promise<NewPartition[]> {
  if (!table.partitioning) return [];
  await checkRetentionCondition(table, execution);
  const layout = withListed(
    table,
    edited(Layout.EMPTY, { removed: [], added: given.copied ?? [] }),
    given.listed ?? [],
  );
  const { missing } = dynamicChanges(table, layout, Date.now(), execution.globals.get('time_zone'));
  return edited(layout, { removed: [], added: missing }).all.map(({ name, ranges, kind }) => ({ name, ranges, kind }));
}
