import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** The accounts that log in with Kerberos or LDAP. An `automatic` one was made by its first login, and takes both. */
    external_accounts: {
      user_id: number;
      method: 'kerberos' | 'ldap' | 'automatic';
      /** A Kerberos principal, an entry's DN, or nothing for an entry that is found by the user's name. */
      external_name: string;
      /** Of its entry in the LDAP directory, once one has been found. */
      entry_id: string;
      standing: 'unchecked' | 'good' | 'gone' | 'replaced' | 'unconfirmed';
      /** When the directory was last asked about it, and answered. It changes without a topic. */
      checked_at_ms: number;
      /** REFRESH LDAP raises it, so that every FE forgets the password that it has seen. */
      refreshes: number;
    };
    /** The roles that the members of a directory's group have. */
    group_roles: { group_name: string; role_id: number; granted_at: number };
    /** The groups that an account was last seen in, of those that had a role. */
    group_members: { user_id: number; group_name: string };
    /** Kerberos tokens and redirects that some FE has accepted, until they are too old for any to. */
    spent_tokens: { digest: string; expires_at_ms: number };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`CREATE TABLE external_accounts (user_id bigint PRIMARY KEY REFERENCES principals (id) ON DELETE CASCADE,
    method text NOT NULL, external_name text NOT NULL, entry_id text NOT NULL, standing text NOT NULL,
    checked_at_ms bigint NOT NULL, refreshes bigint NOT NULL)`.execute(db);
  await sql`CREATE TABLE group_roles (group_name text, role_id bigint REFERENCES principals (id) ON DELETE CASCADE,
    granted_at bigint NOT NULL, PRIMARY KEY (group_name, role_id))`.execute(db);
  await sql`CREATE TABLE group_members (user_id bigint REFERENCES external_accounts (user_id) ON DELETE CASCADE,
    group_name text, PRIMARY KEY (user_id, group_name))`.execute(db);
  await sql`CREATE TABLE spent_tokens (digest text PRIMARY KEY, expires_at_ms bigint NOT NULL)`.execute(db);
  await sql`CREATE INDEX spent_tokens_by_age ON spent_tokens (expires_at_ms)`.execute(db);
}
