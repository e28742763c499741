import { grantedColumn } from '../../catalog/dependents.ts';
import { bareDatabase, catalogOf, OWN_CATALOG } from '../../sql/catalog-names.ts';
import { type Account, ALL, type Grant, grantsOf, privilegeSql, quoteAccount } from '../../state/access/directory.ts';
import { type PrincipalName, unknownPrincipal } from '../../state/access/principals.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { type Cell, listing, type StatementResult } from '../result.ts';
import { visibleAccounts } from '../show/visible.ts';
import type { SystemTable } from '../system-table.ts';
import { accountsNamed } from './accounts.ts';
import { ROLE_PRIVILEGES } from './role-privileges.ts';

type ShowGrantsStatement =
  { kind: 'show grants'; user: PrincipalName | null } | { kind: 'show all grants' | 'show roles' };

const PRIVILEGE_HEADINGS = [
  'GlobalPrivs',
  'DatabasePrivs',
  'TablePrivs',
  'ComputeGroupPrivs',
  'WorkloadGroupPrivs',
] as const;

function placeOf({ scope, object, member }: Grant): [heading: (typeof PRIVILEGE_HEADINGS)[number], label: string] {
  if (scope !== 'data') return [scope === 'compute group' ? 'ComputeGroupPrivs' : 'WorkloadGroupPrivs', `${object}: `];
  if (object === ALL) return ['GlobalPrivs', ''];
  const database = `${catalogOf(object) ?? OWN_CATALOG}.${bareDatabase(object)}`;
  return member === ALL ? ['DatabasePrivs', `${database}: `] : ['TablePrivs', `${database}.${member}: `];
}

/** In Doris's form: `internal.sales: Load_priv,Select_priv; internal.web: Select_priv`. */
function privilegeCells(grants: readonly Grant[]): Cell[] {
  return PRIVILEGE_HEADINGS.map((heading) => {
    const byLabel = new Map<string, Set<string>>();
    for (const grant of grants) {
      const [place, label] = placeOf(grant);
      const spelled = privilegeSql(grant.privilege).replace(/(?<=^.)\w+/, (rest) => rest.toLowerCase());
      if (place === heading) byLabel.set(label, (byLabel.get(label) ?? new Set<string>()).add(spelled));
    }
    const entries = [...byLabel].map(([label, privileges]) => label + [...privileges].sort().join());
    return entries.sort().join('; ') || null;
  });
}

function listAccounts(accounts: readonly Account[]): StatementResult {
  const rows = accounts.map((account) => [
    quoteAccount(account),
    account.comment,
    account.passwordHash === '' ? 'No' : 'Yes',
    account.roles.map(({ name }) => name).join(),
    ...privilegeCells(grantsOf(account)),
  ]);
  return listing(['UserIdentity', 'Comment', 'Password', 'Roles', ...PRIVILEGE_HEADINGS], rows);
}

export const showGrantsStatements: StatementFamily<ShowGrantsStatement> = {
  'show grants'({ user }, context) {
    const own = context.access.account;
    if (user === null || (user.name === own.name && user.host === own.host)) return listAccounts([own]);
    context.access.require('GRANT');
    const accounts = accountsNamed(context, user.name, user.host);
    if (accounts.length === 0) throw unknownPrincipal(user);
    return listAccounts(accounts);
  },

  'show all grants'(_, { access, services }) {
    access.require('GRANT');
    return listAccounts([...services.directory.current.accounts.values()]);
  },

  'show roles'(_, { access, services }) {
    access.require('GRANT');
    const { accounts, roles } = services.directory.current;
    const rows = roles.map((role) => {
      const members = [...accounts.values()].filter((account) => account.roles.includes(role));
      return [role.name, role.comment, members.map(quoteAccount).join(', '), ...privilegeCells(role.grants)];
    });
    return listing(['Name', 'Comment', 'Users', ...PRIVILEGE_HEADINGS], rows);
  },
};

/** The grants that name `levels` of a database, a table and a column. */
function privileges(levels: number): SystemTable {
  const namesOf = ({ object, member, privilege }: Grant): string[] =>
    [bareDatabase(object) ?? '', member].filter((name) => name !== ALL).concat(grantedColumn(privilege) ?? []);
  const rows = (context: StatementContext): string[][] =>
    visibleAccounts(context).flatMap((account) =>
      grantsOf(account)
        .filter((grant) => grant.scope === 'data' && namesOf(grant).length === levels)
        .map((grant) => [
          quoteAccount(account),
          catalogOf(grant.object) ?? 'def',
          ...namesOf(grant),
          grantedColumn(grant.privilege) === undefined ? grant.privilege : 'SELECT',
          'NO',
        ]),
    );
  const names = ['TABLE_SCHEMA', 'TABLE_NAME', 'COLUMN_NAME'].slice(0, levels);
  return { columns: ['GRANTEE', 'TABLE_CATALOG', ...names, 'PRIVILEGE_TYPE', 'IS_GRANTABLE'], rows };
}

export const PRIVILEGE_TABLES: Record<string, SystemTable> = {
  user_privileges: privileges(0),
  schema_privileges: privileges(1),
  table_privileges: privileges(2),
  column_privileges: privileges(3),
  role_privileges: ROLE_PRIVILEGES,
};
