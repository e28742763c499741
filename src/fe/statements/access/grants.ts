import { BulkheadError, invalid } from '../../../common/errors.ts';
import { canonicalGroupName } from '../../../common/workload/model.ts';
import { columnPrivilege } from '../../catalog/dependents.ts';
import { bareDatabase, databaseIn, isOutside, OWN_CATALOG } from '../../sql/catalog-names.ts';
import { checkName } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';
import { ROOT_ROLE } from '../../state/access/bootstrap.ts';
import { ALL, DATA_PRIVILEGES, type Grant, type Privilege, ROLE_HOST } from '../../state/access/directory.ts';
import {
  addGrant,
  addToRole,
  describePrincipal,
  type PrincipalName,
  removeFromRole,
  removeGrant,
  requirePrincipal,
} from '../../state/access/principals.ts';
import { requireGroup } from '../../state/cluster/membership.ts';
import { requireColumn } from '../../write/assignment.ts';
import { anyDatabaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { changeAccounts, grantsOfRoles, refuseBuiltIn } from './accounts.ts';
import { requireAccountManager, requireUnboundIn } from './authority.ts';

interface GrantPrivileges {
  kind: 'grant privileges';
  privileges: { word: string; columns: string[] | null }[];
  scope: Grant['scope'];
  /** A group's name, or up to three parts of `catalog.database.table`. */
  path: string[];
}

type Grantee = { grantee: PrincipalName; revoke: boolean };
type GrantStatement = (GrantPrivileges | { kind: 'grant roles'; roles: string[] }) & Grantee;

const READ_WRITE: readonly Privilege[] = ['SELECT', 'LOAD', 'ALTER', 'CREATE', 'DROP'];
const SINGLE_PRIVILEGES: readonly Privilege[] = [...DATA_PRIVILEGES, 'NODE', 'ADMIN', 'GRANT', 'USAGE'];
const SPELLINGS = new Map<string, readonly Privilege[]>([
  ...SINGLE_PRIVILEGES.map((privilege) => [privilege, [privilege]] as const),
  ['ALL', READ_WRITE],
  ['READ_WRITE', READ_WRITE],
  ['READ_ONLY', ['SELECT']],
  ['INSERT', ['LOAD']],
]);

function privilegesNamed(word: string): readonly Privilege[] {
  const privileges = SPELLINGS.get(word.toUpperCase().replace(/_PRIV$/, ''));
  if (privileges) return privileges;
  const known = SINGLE_PRIVILEGES.map((privilege) => `${privilege}_PRIV`).join(', ');
  throw invalid(`Unknown privilege '${word}'; expected ALL or one of ${known}`);
}

function privilegesOf({ word, columns }: GrantPrivileges['privileges'][number], object: string, member: string) {
  const privileges = privilegesNamed(word);
  if (!columns) return privileges;
  if (privileges.join() !== 'SELECT') throw invalid('Only SELECT_PRIV can be granted on columns');
  if (member === ALL) throw invalid('A grant on columns must name their table');
  if (isOutside(object)) refuse('A grant on the columns of a table of an outside catalog');
  return columns.map(columnPrivilege);
}

function objectOf(context: StatementContext, { scope, path }: GrantPrivileges): Pick<Grant, 'object' | 'member'> {
  for (const name of path) if (name !== ALL) checkName('object', name);
  const [first = ALL] = path;
  if (scope !== 'data') return { object: scope === 'workload group' ? canonicalGroupName(first) : first, member: ALL };
  const [member = ALL, database, catalog] = path.toReversed();
  if (isOutside(catalog) || isOutside(database)) throw invalid('The name of a catalog or a database has no @');
  if (catalog === undefined && database === ALL && isOutside(context.session.database)) {
    throw invalid('While an outside catalog is current, *.* needs the name of a catalog before it');
  }
  // `*.*.*` has always meant our own databases, and grants nothing more now that there are others.
  const named = database === undefined ? null : databaseIn(catalog === ALL ? OWN_CATALOG : (catalog ?? null), database);
  const object = anyDatabaseOf(context, named);
  if (bareDatabase(object) === ALL && member !== ALL) throw invalid('A grant on a table must name its database');
  return { object, member };
}

function checkApplies({ privilege, scope, object }: Grant): void {
  if ((privilege === 'USAGE') === (scope === 'data')) {
    throw invalid('Compute groups and workload groups take USAGE_PRIV, and nothing else does');
  }
  if ((privilege === 'NODE' || privilege === 'ADMIN') && object !== ALL) {
    throw invalid(`${privilege}_PRIV can be granted only ON *.*`);
  }
}

/** A REVOKE that did nothing must not pass for one that took access away. */
function nothingToRevoke(grantee: PrincipalName, what: string): BulkheadError {
  const hint = 'SHOW GRANTS lists wider grants and roles, which must be revoked as they were given';
  return new BulkheadError('NO_SUCH_GRANT', `${describePrincipal(grantee)} has not been granted ${what}. ${hint}`);
}

export function grantRoles({ roles, grantee, revoke }: Grantee & { roles: string[] }, context: StatementContext) {
  requireAccountManager(context);
  context.access.requireHolding(grantsOfRoles(context, roles));
  if (grantee.host === ROLE_HOST) throw new BulkheadError('NOT_SUPPORTED', 'A role cannot be granted to a role');
  if (revoke && roles.includes(ROOT_ROLE)) refuseBuiltIn(grantee);
  return changeAccounts(context, async (tx) => {
    const id = await requirePrincipal(tx, grantee);
    for (const role of roles) {
      if (!revoke) await addToRole(tx, id, role);
      else if (!(await removeFromRole(tx, id, role))) throw nothingToRevoke(grantee, `the role '${role}'`);
    }
  });
}

export const grantStatements: StatementFamily<GrantStatement> = {
  'grant privileges'(statement, context) {
    const { scope, grantee, revoke } = statement;
    const { object, member } = objectOf(context, statement);
    const grants = statement.privileges
      .flatMap((written): readonly Privilege[] => privilegesOf(written, object, member))
      .map((privilege) => ({ scope, object, member, privilege }));
    for (const grant of grants) checkApplies(grant);
    if (scope === 'data') context.access.require('GRANT', object, member);
    else context.access.require('GRANT');
    context.access.requireHolding(grants);
    // Whoever got the privilege would not be bound by the grantor's policies.
    if (scope === 'data' && !revoke) requireUnboundIn(context, 'this GRANT', object, member);
    for (const column of revoke ? [] : statement.privileges.flatMap(({ columns }) => columns ?? [])) {
      requireColumn(context.services.databases.tableOrView(object, member), column);
    }
    if (grantee.host === ROLE_HOST) refuseBuiltIn(grantee);
    return changeAccounts(context, async (tx) => {
      const id = await requirePrincipal(tx, grantee);
      if (revoke) {
        let revoked = false;
        for (const grant of grants) revoked = (await removeGrant(tx, id, grant)) || revoked;
        if (!revoked) throw nothingToRevoke(grantee, 'exactly that');
        return;
      }
      if (scope === 'compute group' && object !== ALL) await requireGroup(tx, object);
      for (const grant of grants) await addGrant(tx, id, grant);
    });
  },

  'grant roles': grantRoles,
};
