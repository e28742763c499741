/** Writes what the directory has said of accounts. The accounts' topic is changed only if that is news. */
import { groupBy, slices } from '../../../../common/lists.ts';
import type { CatalogTransaction } from '../../../catalog/catalog.ts';
import { markChanged } from '../../../catalog/revisions.ts';
import type { CatalogSchema } from '../../../catalog/schema.ts';
import { ACCOUNTS_TOPIC } from '../../../catalog/topics.ts';
import { type Account, ROLE_HOST } from '../directory.ts';
import { identify, NO_GROUP } from '../external.ts';
import { createPrincipal } from '../principals.ts';
import { LoginRefusal } from '../refusal.ts';
import type { UserEntry } from './connection.ts';
import { foldedName } from './names.ts';

type Row = CatalogSchema['external_accounts'];

const IDS_PER_STATEMENT = 1000;

export interface Finding {
  /** As it was when the directory was asked. */
  account: Pick<Account, 'id' | 'passwordHash'>;
  entry: UserEntry | undefined;
}

/** An account that needs no entry is held to one only once it has had one. */
export const needsEntry = ({ method, entry_id }: Pick<Row, 'method' | 'entry_id'>): boolean =>
  method !== 'kerberos' || entry_id !== '';

function standingOf(row: Row, entry: UserEntry | undefined): Row['standing'] {
  if (!entry) return needsEntry(row) ? 'gone' : 'good';
  return row.entry_id === '' || row.entry_id === entry.id ? 'good' : 'replaced';
}

async function groupsWithRoles(tx: CatalogTransaction): Promise<Set<string>> {
  const rows = await tx.selectFrom('group_roles').select('group_name').execute();
  return new Set(rows.map(({ group_name }) => group_name));
}

export async function recordFindings(
  tx: CatalogTransaction,
  findings: readonly Finding[],
  askedAtMs: number,
): Promise<void> {
  const mapped = await groupsWithRoles(tx);
  for (const some of slices(findings, IDS_PER_STATEMENT)) {
    const byId = new Map(some.map((finding) => [finding.account.id, finding]));
    const rows = await tx
      .selectFrom('external_accounts')
      .innerJoin('principals', 'id', 'user_id')
      .selectAll()
      .where('user_id', 'in', [...byId.keys()])
      // Another FE may have asked later. A time in the future is that of a clock that was wrong.
      .where((where) => where('checked_at_ms', '<=', askedAtMs).or('checked_at_ms', '>', Date.now()))
      .execute();
    const current = rows.filter((row) => row.password_hash === byId.get(row.user_id)?.account.passwordHash);
    const ids = current.map(({ user_id }) => user_id);
    if (ids.length === 0) continue;
    const members = await tx.selectFrom('group_members').selectAll().where('user_id', 'in', ids).execute();
    const known = groupBy(members, ({ user_id }) => user_id);
    for (const row of current) {
      const { entry } = byId.get(row.user_id) as Finding;
      const groups = (known.get(row.user_id) ?? []).map(({ group_name }) => group_name);
      await recordNews(tx, row, groups, entry && { ...entry, groups: entry.groups.filter((key) => mapped.has(key)) });
    }
    await tx.updateTable('external_accounts').set({ checked_at_ms: askedAtMs }).where('user_id', 'in', ids).execute();
  }
}

async function recordNews(tx: CatalogTransaction, row: Row, had: string[], entry?: UserEntry): Promise<void> {
  const { user_id } = row;
  const standing = standingOf(row, entry);
  const groups = new Set(standing === 'good' ? entry?.groups : had);
  const entry_id = row.entry_id || (entry?.id ?? '');
  const hasSameGroups = groups.size === had.length && had.every((name) => groups.has(name));
  if (standing === row.standing && entry_id === row.entry_id && hasSameGroups) return;
  await markChanged(tx, [ACCOUNTS_TOPIC]);
  await tx.updateTable('external_accounts').set({ standing, entry_id }).where('user_id', '=', user_id).execute();
  await tx.deleteFrom('group_members').where('user_id', '=', user_id).execute();
  const members = [...groups].map((group_name) => ({ user_id, group_name }));
  if (members.length > 0) await tx.insertInto('group_members').values(members).execute();
}

/** Suspends those of the accounts that the directory has not confirmed since then. */
export async function expireAccounts(tx: CatalogTransaction, ids: readonly number[], sinceMs: number): Promise<void> {
  for (const some of slices(ids, IDS_PER_STATEMENT)) {
    await tx
      .updateTable('external_accounts')
      .set({ standing: 'unconfirmed' })
      .where('user_id', 'in', some)
      .where('checked_at_ms', '<', sinceMs)
      .execute();
  }
}

/** Gives an account to a directory's user who has none, unless it would be a way round one that exists. */
export async function createAutomatic(
  tx: CatalogTransaction,
  name: string,
  entry: UserEntry,
  askedAtMs: number,
): Promise<void> {
  const accounts = await tx
    .selectFrom('principals')
    .leftJoin('external_accounts', 'user_id', 'id')
    .select(['name', 'entry_id', 'standing'])
    .where('host', '!=', ROLE_HOST)
    .execute();
  // Another login has just made it. The caller looks at whatever account now has the name.
  if (accounts.some((account) => account.name === name)) return;
  const folded = foldedName(name);
  if (accounts.some((account) => foldedName(account.name) === folded)) {
    throw new LoginRefusal('there is a user whose name differs from this only by case or spaces');
  }
  const twin = accounts.find(({ entry_id, standing }) => entry_id === entry.id && standing !== 'gone');
  if (twin) throw new LoginRefusal(`this entry of the LDAP directory logs in as '${twin.name}'`);
  const mapped = await groupsWithRoles(tx);
  if (!entry.groups.some((key) => mapped.has(key))) throw new LoginRefusal(NO_GROUP);
  const id = (await createPrincipal(tx, { name, host: '%' }, {})) as number;
  await identify(tx, id, { method: 'automatic', name: '' });
  const made = await tx.selectFrom('principals').select('password_hash').where('id', '=', id).executeTakeFirstOrThrow();
  await recordFindings(tx, [{ account: { id, passwordHash: made.password_hash }, entry }], askedAtMs);
}
