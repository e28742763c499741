import { grantedColumn } from '../../catalog/dependents.ts';
import { bareDatabase, catalogOf, OWN_CATALOG } from '../../sql/catalog-names.ts';
import type { Grant } from '../../state/access/directory.ts';
import type { Cell } from '../result.ts';
import type { SystemTable } from '../system-table.ts';

function cellsOf({ scope, object, member, privilege }: Grant): Cell[] {
  if (scope !== 'data') return [scope.toUpperCase(), null, object, null, null, privilege];
  const column = grantedColumn(privilege);
  const place = [catalogOf(object) ?? OWN_CATALOG, bareDatabase(object) ?? null, member, column ?? null];
  return ['DATA', ...place, column === undefined ? privilege : 'SELECT'];
}

/** What SHOW ROLES says, in a form that programs can read whatever the names hold. */
export const ROLE_PRIVILEGES: SystemTable = {
  columns: ['ROLE_NAME', 'SCOPE', 'CATALOG_NAME', 'OBJECT_NAME', 'TABLE_NAME', 'COLUMN_NAME', 'PRIVILEGE_TYPE'],
  rows: ({ access, services }) =>
    (access.has('GRANT') ? services.directory.current.roles : access.account.roles).flatMap(({ name, grants }) =>
      grants.map((grant) => [name, ...cellsOf(grant)]),
    ),
};
