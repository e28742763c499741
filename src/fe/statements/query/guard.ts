/** Works out what a reader gets of a table. */
import { BulkheadError } from '../../../common/errors.ts';
import { columnPrivilege } from '../../catalog/dependents.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Guard, Restriction } from '../../sql/guard.ts';
import type { Access } from '../../state/access/access.ts';
import { quoteAccount } from '../../state/access/directory.ts';
import { generationOf } from '../../write/generated-columns.ts';

/** A column that is generated from a masked one would give it away, so it is NULL unless it has a mask of its own. */
function withGenerated(table: Table, restriction: Restriction): Restriction {
  const masks = new Map(restriction.masks);
  for (const column of masks.size > 0 ? table.columns : []) {
    if (!column.generated || masks.has(column.fieldId)) continue;
    const { inputs } = generationOf(table, column);
    if (inputs.some(({ fieldId }) => masks.get(fieldId)?.length)) masks.set(column.fieldId, ['MASK_NULL']);
  }
  return { ...restriction, masks };
}

function partitionColumnsOf({ columns, partitioning }: Table): TableColumn[] {
  return columns.filter(({ name }) => partitioning?.columns.some((term) => term.name === name));
}

function refuseSealed(table: Table, { account }: Access, isReader: boolean): never {
  const who = isReader ? `user ${quoteAccount(account)}` : 'the user who created a view in this query';
  const view = isReader ? `'${table.database}.${table.name}'` : 'a materialized view';
  const problem = `${view} is made from data that a policy hides from them`;
  const remedy = 'It needs a policy of the same kind for them, if only USING (TRUE) or MASK_NONE';
  throw new BulkheadError('TABLE_DENIED', `Access denied for ${who}: ${problem}. ${remedy}`);
}

/** The privileges are the last definer's, or else the reader's. The policies are everyone's. */
function buildGuard(table: Table, reader: Access | undefined, definers: readonly Access[]): Guard | undefined {
  const { database, name, columns } = table;
  const grantee = definers.at(-1) ?? (reader as Access);
  const restrictions = [...new Set(reader ? [reader, ...definers] : definers)].flatMap((access) => {
    if (access.isSealed(table)) refuseSealed(table, access, definers.length === 0);
    const restriction = access.restrictionOn(table);
    return restriction ? withGenerated(table, restriction) : [];
  });
  const hasSomeColumns = grantee.hasOnlyColumns(database, name);
  if (restrictions.length === 0 && !hasSomeColumns) return undefined;
  const readable = columns.filter((one) => !hasSomeColumns || grantee.has(columnPrivilege(one.name), database, name));
  const granted = new Set(readable.map(({ fieldId }) => fieldId));
  const isTouched = (fieldId: number): boolean =>
    !granted.has(fieldId) ||
    restrictions.some(
      ({ masks, restrictive, permissive }) =>
        masks.get(fieldId)?.length ||
        [...restrictive, ...permissive].some(({ inputs }) => inputs.some((input) => input.fieldId === fieldId)),
    );
  return {
    table: `${database}.${name}`,
    restrictions,
    granted,
    grantee: definers.length === 0 ? quoteAccount(grantee.account) : undefined,
    hidesPartitions: partitionColumnsOf(table).some(({ fieldId }) => isTouched(fieldId)),
  };
}

const ownGuards = memoize((table: Table) => memoize((reader: Access) => buildGuard(table, reader, [])));

/**
 * Undefined if nothing is hidden. `definers` are those of the views that it is read through, outermost first. A
 * materialized view's query has no `reader`.
 */
export function guardOf(table: Table, reader: Access | undefined, definers: readonly Access[] = []): Guard | undefined {
  return reader && definers.length === 0 ? ownGuards(table)(reader) : buildGuard(table, reader, definers);
}

/** The field ids of the columns whose values are hidden, or decide a hidden one. Changing one would tell of it. */
export function lockedFields(table: Table, { granted, restrictions }: Guard): Set<number> {
  const locked = new Set(table.columns.map(({ fieldId }) => fieldId).filter((fieldId) => !granted.has(fieldId)));
  for (const [fieldId, masks] of restrictions.flatMap((restriction) => [...restriction.masks])) {
    const inputs = masks.flatMap((mask) => (typeof mask === 'string' ? [] : mask.inputs));
    if (masks.length > 0) for (const one of [{ fieldId }, ...inputs]) locked.add(one.fieldId);
  }
  // What is computed from several columns, or an error that quotes them together, would tell of one by way of another.
  const generated = table.columns.filter((column) => column.generated);
  const groups = [partitionColumnsOf(table), ...generated.map((one) => [one, ...generationOf(table, one).inputs])];
  for (let known = 0; known < locked.size; ) {
    known = locked.size;
    for (const group of groups.filter((columns) => columns.some(({ fieldId }) => locked.has(fieldId)))) {
      for (const { fieldId } of group) locked.add(fieldId);
    }
  }
  return locked;
}
