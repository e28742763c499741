/**
 * Row policies and masks. They name their table and columns by id, and are read with its definition, so no statement
 * sees one without the other. Each function runs in a write that changes the topic of the databases.
 */
import { sql } from 'kysely';
import { BulkheadError, invalid } from '../../common/errors.ts';

import { MAX_POLICIES_PER_TABLE } from '../../common/limits.ts';
import { familyOf } from '../sql/binder/formula.ts';
import type { Formula } from '../sql/guard.ts';
import { boundType } from '../sql/typing/column-type.ts';
import type { CatalogTransaction } from './catalog.ts';
import { perStatement } from './per-statement.ts';
import { nextId } from './revisions.ts';
import { sealViews, unsealViews } from './seals.ts';
import { findColumn, type Policy, type PolicyRule, type TableColumn, type TableDefinition } from './table.ts';
import { policiesOf, reviseTables } from './table-directory.ts';

export const POLICY_NOUNS = { row: 'Row policy', mask: 'Data mask policy' } as const;

interface Holder {
  id: number;
  name: string;
  columns: TableColumn[];
  policies: Policy[];
}

async function holderOf(tx: CatalogTransaction, id: number): Promise<Holder> {
  const row = await tx
    .selectFrom('tables')
    .select(['name', 'definition'])
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
  const { columns } = JSON.parse(row.definition) as TableDefinition;
  return { id, name: row.name, columns, policies: await policiesOf(tx, id) };
}

async function insert(tx: CatalogTransaction, table_id: number, policies: readonly Policy[]): Promise<void> {
  const rows = policies.map(({ id, principalId: principal_id, name, ...rule }) => {
    return { table_id, id, principal_id, name, definition: JSON.stringify(rule) };
  });
  for (const some of perStatement(rows)) await tx.insertInto('policies').values(some).execute();
}

async function replaceAll(tx: CatalogTransaction, tableId: number, policies: readonly Policy[]): Promise<void> {
  await tx.deleteFrom('policies').where('table_id', '=', tableId).execute();
  await insert(tx, tableId, policies);
  await reviseTables(tx, [tableId]);
  await sealViews(tx, tableId);
}

/** The same policy over other columns. `counterpart` finds each for a field id. Throws if one is missing or unlike. */
function movedTo(policy: Policy, counterpart: (fieldId: number) => TableColumn | undefined, from: Holder): Policy {
  const find = (fieldId: number, family?: string): number => {
    const column = counterpart(fieldId);
    if (column && (family === undefined || familyOf(boundType(column)) === family)) return column.fieldId;
    const name = from.columns.find((one) => one.fieldId === fieldId)?.name;
    const needs = `needs the column '${name}'${column ? ` to be ${family}` : ''}`;
    throw invalid(`${POLICY_NOUNS[policy.kind]} '${policy.name}' on '${from.name}' ${needs}; drop the policy first`);
  };
  const moved = (formula: Formula): Formula => ({
    ...formula,
    inputs: formula.inputs.map((input) => ({ ...input, fieldId: find(input.fieldId, input.family) })),
  });
  if (policy.kind === 'row') return { ...policy, formula: moved(policy.formula) };
  const { fieldId, mask } = policy;
  return { ...policy, fieldId: find(fieldId), mask: typeof mask === 'string' ? mask : moved(mask) };
}

const byName = (from: Holder, to: readonly TableColumn[]) => (fieldId: number) =>
  findColumn(to, from.columns.find((column) => column.fieldId === fieldId)?.name ?? '');

const byId = (columns: readonly TableColumn[]) => (fieldId: number) =>
  columns.find((column) => column.fieldId === fieldId);

/** False if the principal has one of that kind and name on the table already. The table's copies become its own. */
export async function addPolicy(
  tx: CatalogTransaction,
  tableId: number,
  draft: PolicyRule & Pick<Policy, 'name' | 'principalId'>,
): Promise<boolean> {
  const { name, kind, principalId: principal_id } = draft;
  const own = tx.selectFrom('policies').where('table_id', '=', tableId);
  const namesakes = await own
    .select('definition')
    .where((where) => where.and({ name, principal_id }))
    .execute();
  if (namesakes.some(({ definition }) => JSON.parse(definition).kind === kind)) return false;
  const { count } = await own.select(sql<number>`count(*)`.as('count')).executeTakeFirstOrThrow();
  if (count >= MAX_POLICIES_PER_TABLE) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A table has at most ${MAX_POLICIES_PER_TABLE} policies`);
  }
  // Either all of a table's are copies or none is.
  const sample = await own.select('definition').limit(1).executeTakeFirst();
  if (sample && JSON.parse(sample.definition).isCopy) {
    await replaceAll(
      tx,
      tableId,
      (await policiesOf(tx, tableId)).map((copy) => ({ ...copy, isCopy: undefined })),
    );
  }
  await insert(tx, tableId, [{ ...draft, id: await nextId(tx) }]);
  await reviseTables(tx, [tableId]);
  await sealViews(tx, tableId);
  return true;
}

/** False if none is `chosen`. */
export async function dropPolicies(
  tx: CatalogTransaction,
  tableId: number,
  chosen: (policy: Policy) => boolean,
): Promise<boolean> {
  const ids = (await policiesOf(tx, tableId)).filter(chosen).map(({ id }) => id);
  for (const some of perStatement(ids)) {
    await tx.deleteFrom('policies').where('table_id', '=', tableId).where('id', 'in', some).execute();
    await unsealViews(tx, some);
  }
  if (ids.length > 0) await reviseTables(tx, [tableId]);
  return ids.length > 0;
}

/** Before a table is given these columns. A mask goes with its column, and no other policy may lose what it reads. */
export async function checkPolicies(tx: CatalogTransaction, tableId: number, columns: TableColumn[]): Promise<void> {
  const table = await holderOf(tx, tableId);
  for (const policy of table.policies) {
    if (policy.kind === 'row' || byId(columns)(policy.fieldId)) movedTo(policy, byId(columns), table);
    else await tx.deleteFrom('policies').where('table_id', '=', tableId).where('id', '=', policy.id).execute();
  }
}

/** Before a view is given these columns, which are matched by name. */
export async function carryPolicies(tx: CatalogTransaction, viewId: number, columns: TableColumn[]): Promise<void> {
  const view = await holderOf(tx, viewId);
  const moved = view.policies.map((policy) => movedTo(policy, byName(view, columns), view));
  if (moved.length > 0) await replaceAll(tx, viewId, moved);
}

/** Whom it binds, and in what. */
function reachOf(policy: Policy, { columns }: Holder): string {
  return `${policy.principalId} ${policy.kind === 'mask' ? byId(columns)(policy.fieldId)?.name.toLowerCase() : ''}`;
}

/** Those that `arriving` has once it has taken the name of `named`. */
function underName(named: Holder, arriving: Holder, isCopy: true | undefined): Policy[] {
  const own = ({ policies }: Holder): Policy[] => policies.filter((policy) => !policy.isCopy);
  if (own(named).length === 0 && arriving.policies.length > 0) {
    return arriving.policies.map((policy) => ({ ...policy, isCopy }));
  }
  const reached = new Set(named.policies.map((policy) => reachOf(policy, named)));
  const lost = own(arriving).find((policy) => !reached.has(reachOf(policy, arriving)));
  if (lost) {
    const policy = `${POLICY_NOUNS[lost.kind]} '${lost.name}' on '${arriving.name}'`;
    throw invalid(`${policy} has no counterpart on '${named.name}', so its rows would be opened; create or drop one`);
  }
  return named.policies.map((policy) => movedTo(policy, byName(named, arriving.columns), named));
}

/**
 * Before one table takes another's name. Policies stay with the name, as grants do. A name that has none of its own gets
 * those of the arriving rows, which a grant on the whole database would otherwise open.
 */
export async function passPolicies(
  tx: CatalogTransaction,
  leavingId: number,
  arrivingId: number,
  swaps = false,
): Promise<void> {
  const [leaving, arriving] = [await holderOf(tx, leavingId), await holderOf(tx, arrivingId)];
  if (leaving.policies.length + arriving.policies.length === 0) return;
  await replaceAll(tx, arrivingId, underName(leaving, arriving, swaps || undefined));
  if (swaps) await replaceAll(tx, leavingId, underName(arriving, leaving, true));
}
