import { type Catalog, nextId } from '../catalog/catalog.ts';
import { ACCOUNTS_TOPIC, ALL, type Privilege, ROLE_HOST } from './directory.ts';
import { hashPassword } from './password.ts';

export const ROOT = { name: 'root', host: '%' } as const;
export const BUILT_IN_ROLES: Readonly<Record<string, readonly Privilege[]>> = {
  operator: ['NODE', 'ADMIN'],
  admin: ['ADMIN'],
};

/** Gives a new catalog its root user and built-in roles. An existing root keeps its password. */
export function createRoot(catalog: Catalog, password: string | undefined): Promise<void> {
  return catalog.write([ACCOUNTS_TOPIC], async (tx) => {
    if (await tx.selectFrom('principals').select('id').limit(1).executeTakeFirst()) return;
    if (password === undefined) throw new Error('Set BULKHEAD_ROOT_PASSWORD: the first start creates the root user');
    const create = async (name: string, host: string, password_hash: string): Promise<number> => {
      const id = await nextId(tx);
      await tx.insertInto('principals').values({ id, name, host, password_hash, comment: '' }).execute();
      return id;
    };
    const user_id = await create(ROOT.name, ROOT.host, hashPassword(password));
    for (const [name, privileges] of Object.entries(BUILT_IN_ROLES)) {
      const role_id = await create(name, ROLE_HOST, '');
      const everywhere = { principal_id: role_id, scope: 'data', object: ALL, member: ALL } as const;
      await tx
        .insertInto('grants')
        .values(privileges.map((privilege) => ({ ...everywhere, privilege })))
        .execute();
      if (name === 'operator') await tx.insertInto('role_members').values({ role_id, user_id }).execute();
    }
  });
}
