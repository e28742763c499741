/** What a user whom policies bind may write. */
import { BulkheadError } from '../../common/errors.ts';
import { columnPrivilege } from '../catalog/dependents.ts';
import type { Table } from '../catalog/table.ts';
import { keyColumnsOf, replacesRows, sequenceOf } from '../catalog/table-key.ts';
import type { Restriction } from '../sql/guard.ts';
import type { Access } from '../state/access/access.ts';
import type { Execution } from '../state/session/execution.ts';
import { generationOf } from './generated-columns.ts';
import type { Merging } from './keys/staging.ts';

/** Writes may share a plan only if this is the same for them. */
export function checkKeyOf(table: Table, access: Access): string {
  if (!access.isRestricted(table)) return '';
  return `${access.account.id}:${access.policiesOn(table).map(({ id }) => id)}`;
}

/** A write's plan holds its row policies, and finding its keys reads hidden rows. */
export function withholdFigures(table: Table, { access, activity }: Pick<Execution, 'access' | 'activity'>): void {
  activity.isRestricted ||= access.restrictionOn(table) !== undefined;
}

/**
 * For a user with column grants. Whether a row takes the stored one's place tells how their sequences or `merge_condition`s
 * compare, and a partial update generates columns from stored values.
 */
export function requireMergedColumns(table: Table, access: Access, { condition, isPartial }: Merging): void {
  const inputs = table.columns.flatMap((one) => (isPartial && one.generated ? generationOf(table, one).inputs : []));
  for (const column of [condition, sequenceOf(table), ...inputs]) {
    if (column) access.require(columnPrivilege(column.name), table.database, table.name);
  }
}

/** A row that is merged by its key meets the stored one, whether or not its writer may see that. */
export function requireSafeMerge(table: Table, restriction: Restriction, { isPartial, condition }: Merging): void {
  const refuse = (problem: string): never => {
    const what = `Access denied for user ${restriction.account}: a row loaded into '${table.database}.${table.name}'`;
    throw new BulkheadError('TABLE_DENIED', `${what} ${problem}. UPDATE and DELETE can still change its rows`);
  };
  const keys = new Set(keyColumnsOf(table).map(({ fieldId }) => fieldId));
  const inputs = [...restriction.restrictive, ...restriction.permissive].flatMap((formula) => formula.inputs);
  if (inputs.some(({ fieldId }) => !keys.has(fieldId))) {
    refuse('could replace a hidden one, as a row policy reads a column outside the key');
  }
  const readsStored = isPartial || condition || sequenceOf(table) || !replacesRows(table);
  if (readsStored && [...restriction.masks.values()].some(({ length }) => length > 0)) {
    refuse('would be combined with masked values');
  }
}
