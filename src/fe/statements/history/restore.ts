/** Makes a new version with the rows of an old one. Its files still exist, so only the catalog is written. */
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { type Change, ConflictError, removalOf } from '../../catalog/change.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import type { DataFile } from '../../sql/table-source.ts';
import type { StatementContext } from '../context.ts';

const identityOf = ({ key, rowGroups }: DataFile): string => `${key} ${rowGroups.map(({ deleted }) => deleted?.id)}`;

function onlyIn({ files }: Snapshot, other: Snapshot): DataFile[] {
  const shared = new Set(other.files.map(identityOf));
  return files.filter((file) => !shared.has(identityOf(file)));
}

/** Gives the new version. */
export async function restore(table: Table, past: Snapshot, context: StatementContext): Promise<number> {
  const { tableFiles, committer } = context.services;
  const latest = await tableFiles.snapshot(table);
  const base: Change = { table, operation: 'RESTORE', readVersion: latest.version };
  const difference = { ...base, removed: onlyIn(latest, past).map(removalOf), restored: onlyIn(past, latest) };
  const alongside = async (tx: CatalogTransaction): Promise<void> => {
    const now = await tx.selectFrom('tables').select('version').where('id', '=', table.id).executeTakeFirst();
    if (now?.version !== latest.version) throw new ConflictError(table);
  };
  const [version] = await committer.commit([difference], context, { alongside }).catch((error: unknown) => {
    if (!(error instanceof ConflictError)) throw error;
    // A busy table might never hold still. Replacing every file is more work for the catalog, but cannot lose a race.
    return committer.commit([{ ...base, clears: true, restored: past.files }], context);
  });
  return version as number;
}
