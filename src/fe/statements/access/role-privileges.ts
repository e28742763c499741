import type { SystemTable } from '../system-table.ts';

/** What SHOW ROLES says, in a form that programs can read whatever the names hold. */
export const ROLE_PRIVILEGES: SystemTable = {
  columns: ['ROLE_NAME', 'SCOPE', 'OBJECT_NAME', 'TABLE_NAME', 'PRIVILEGE_TYPE'],
  rows: ({ access, services }) =>
    (access.has('GRANT') ? services.directory.current.roles : access.account.roles).flatMap(({ name, grants }) =>
      grants.map(({ scope, object, member, privilege }) => [name, scope.toUpperCase(), object, member, privilege]),
    ),
};
