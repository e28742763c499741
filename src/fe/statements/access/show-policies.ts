/** SHOW ROW POLICY and SHOW DATA MASK POLICY, with Doris's columns. */
import type { Policy, Table } from '../../catalog/table.ts';
import type { Formula } from '../../sql/guard.ts';
import { MASKS } from '../../sql/masks.ts';
import { quoteName } from '../../sql/names.ts';
import { boundType } from '../../sql/typing/column-type.ts';
import { quoteAccount, ROLE_HOST } from '../../state/access/directory.ts';
import { type PrincipalName, unknownPrincipal } from '../../state/access/principals.ts';
import type { StatementContext } from '../context.ts';
import { type Cell, integerColumn, listing, type StatementResult } from '../result.ts';
import { accountsNamed } from './accounts.ts';
import { tablesWithPolicies } from './authority.ts';

export interface ShowPolicies {
  kind: 'show policies';
  of: Policy['kind'];
  grantee: PrincipalName | null;
}

const PLACE = ['PolicyName', 'CatalogName', 'DbName', 'TableName'];
const HEADINGS = {
  row: [...PLACE, 'Type', 'FilterType', 'WherePredicate', 'User', 'Role'],
  mask: [...PLACE, 'ColumnName', 'DataMaskType', 'DataMaskDef', integerColumn('Level'), 'User', 'Role'],
};

export function mayManage(table: Table, { access }: StatementContext): boolean {
  const { database, name } = table;
  return access.has('GRANT', database, name) && access.has('SELECT', database, name) && !access.isRestricted(table);
}

const columnOf = ({ columns }: Table, id: number) => columns.find(({ fieldId }) => fieldId === id);

function formulaText({ sql, inputs }: Formula, table: Table): string {
  const renames = inputs.flatMap(({ name, fieldId }) => {
    const now = columnOf(table, fieldId)?.name ?? name;
    return now === name ? [] : `${quoteName(name)} is now ${quoteName(now)}`;
  });
  return renames.length > 0 ? `${sql} -- ${renames.join(', ')}` : sql;
}

/** An expression may hold a secret, such as a salt, so only those who manage it see it. */
function ruleCells(policy: Policy, table: Table, showsText: boolean): Cell[] {
  const text = (formula: Formula): Cell => (showsText ? formulaText(formula, table) : null);
  if (policy.kind === 'row') return ['ROW', policy.isPermissive ? 'PERMISSIVE' : 'RESTRICTIVE', text(policy.formula)];
  const { mask, level } = policy;
  const column = columnOf(table, policy.fieldId) as Table['columns'][number];
  if (typeof mask !== 'string') return [column.name, 'CUSTOM', text(mask), level];
  const sql = MASKS[mask].sqlFor(boundType(column)) ?? 'NULL';
  return [column.name, mask, sql.replace(/\bc\b/g, () => quoteName(column.name)), level];
}

/** A user's policies include those of their roles. */
function principalIdsOf(grantee: PrincipalName, context: StatementContext): number[] {
  const found =
    grantee.host === ROLE_HOST
      ? context.services.directory.current.roles.filter(({ name }) => name === grantee.name)
      : accountsNamed(context, grantee.name, grantee.host).flatMap((account) => [account, ...account.roles]);
  if (found.length === 0 && context.access.has('GRANT')) throw unknownPrincipal(grantee);
  return found.map(({ id }) => id);
}

export function showPolicies({ of, grantee }: ShowPolicies, context: StatementContext): StatementResult {
  const { access, services } = context;
  const { accounts, roles } = services.directory.current;
  const roleNames = new Map(roles.map(({ id, name }) => [id, name]));
  const wanted = grantee && principalIdsOf(grantee, context);
  const rows = tablesWithPolicies(context).flatMap((table) => {
    const isManaged = mayManage(table, context);
    const own = access.canSee(table.database, table.name) ? access.policiesOn(table) : [];
    return ((isManaged && table.policies) || own).flatMap((policy): Cell[][] => {
      const { name, kind, principalId } = policy;
      const [account, role] = [accounts.get(principalId), roleNames.get(principalId)];
      if (kind !== of || (!account && !role) || (wanted && !wanted.includes(principalId))) return [];
      const holder = [account ? quoteAccount(account) : null, role ?? null];
      return [[name, 'internal', table.database, table.name, ...ruleCells(policy, table, isManaged), ...holder]];
    });
  });
  return listing(HEADINGS[of], rows);
}
