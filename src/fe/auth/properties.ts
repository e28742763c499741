/** What SET PROPERTY can give a user. */
import { integer, text, type Variable } from '../session/variable-kinds.ts';
import { VARIABLES } from '../session/variable-table.ts';
import type { GroupScope } from './access.ts';
import type { Directory } from './directory.ts';

export const DEFAULT_USER_CONNECTIONS = 100;

export interface Property {
  kind: Variable<string | number>;
  /** Set for a property that names a group. Users may set these for themselves; the rest need an admin. */
  group?: GroupScope;
}

export const PROPERTIES = {
  default_compute_group: { kind: text(''), group: 'compute group' },
  default_workload_group: { kind: text('normal'), group: 'workload group' },
  max_user_connections: { kind: integer(DEFAULT_USER_CONNECTIONS, 1, 1_000_000) },
  query_timeout: { kind: VARIABLES.query_timeout },
} satisfies Record<string, Property>;

export type PropertyName = keyof typeof PROPERTIES;

/** Undefined when it has not been set. */
export function propertyOf(directory: Directory, user: string, name: PropertyName): string | undefined {
  return directory.properties.get(user)?.get(name);
}
