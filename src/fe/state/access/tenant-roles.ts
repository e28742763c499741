import { invalid } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';

function tenantRoles(tx: CatalogTransaction) {
  return tx.selectFrom('tenants').innerJoin('principals', 'principals.id', 'tenants.role_id').select('principals.name');
}

function refuseSeveral(tenants: { name: string }[], remedy: string): void {
  const names = [...new Set(tenants.map(({ name }) => `'${name}'`))];
  if (names.length > 1) throw invalid(`A user has at most one tenant, so not both ${names.join(' and ')}. ${remedy}`);
}

function tenantsOfGroups(tx: CatalogTransaction) {
  return tenantRoles(tx).innerJoin('group_roles', 'group_roles.role_id', 'tenants.role_id');
}

/** Call it once the user has been given a role. */
export async function refuseSecondTenant(tx: CatalogTransaction, userId: number): Promise<void> {
  const own = await tenantRoles(tx)
    .innerJoin('role_members', 'role_members.role_id', 'tenants.role_id')
    .where('role_members.user_id', '=', userId)
    .execute();
  if (own.length === 0) return;
  refuseSeveral(own, 'First REVOKE TENANT');
  const ofGroups = await tenantsOfGroups(tx)
    .innerJoin('group_members', 'group_members.group_name', 'group_roles.group_name')
    .where('group_members.user_id', '=', userId)
    .execute();
  refuseSeveral([...ofGroups, ...own], 'SHOW EXTERNAL USERS has the groups that give it one');
}

/** Call it once the directory's group has been given a role. */
export async function refuseSecondTenantOfGroup(tx: CatalogTransaction, group: string): Promise<void> {
  refuseSeveral(await tenantsOfGroups(tx).where('group_name', '=', group).execute(), 'First REVOKE TENANT');
}

export async function refuseTenantRole(tx: CatalogTransaction, principalId: number): Promise<void> {
  const tenant = await tenantRoles(tx).where('tenants.role_id', '=', principalId).executeTakeFirst();
  if (tenant) throw invalid(`Role '${tenant.name}' is a tenant; use DROP TENANT`);
}
