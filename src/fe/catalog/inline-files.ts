/** The tiny files of a table under a stream of small writes are kept in the catalog until they are compacted. */
import { sql } from 'kysely';
import type { CatalogTransaction } from './catalog.ts';
import type { Change } from './change.ts';
import { sendAhead } from './send-ahead.ts';
import { REVISED } from './table-directory.ts';

export interface InlineFile {
  contents: Buffer;
  computeGroupId: number;
}

/** For the transaction that commits the change, to which they are then as any upload. */
export async function registerInlineFiles(
  tx: CatalogTransaction,
  { table, added = [] }: Change,
  files: ReadonlyMap<string, InlineFile>,
): Promise<void> {
  for (const { key } of added) {
    const file = files.get(key);
    if (!file) continue;
    const registration = sql`insert into files (key, table_id, state, registered_revision, changed_at_ms, compute_group_id)
      values (${key}, ${table.id}, 'registered', ${REVISED.revision}, ${Date.now()}, ${file.computeGroupId})`;
    await sendAhead(tx, registration.compile(tx));
    await sendAhead(tx, sql`insert into inline_files values (${key}, ${file.contents.toString('base64')})`.compile(tx));
  }
}

export async function readInlineFile(tx: CatalogTransaction, key: string): Promise<Buffer | undefined> {
  const row = await tx.selectFrom('inline_files').select('contents').where('file_key', '=', key).executeTakeFirst();
  return row && Buffer.from(row.contents, 'base64');
}
