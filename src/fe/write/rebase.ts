import { type Change, ConflictError, type Deletion, type Removal, removalOf, settled } from '../catalog/change.ts';
import { filesNamed, type Snapshot } from '../catalog/snapshots.ts';
import { countOf, groupsOf, liveRowsOf } from '../sql/deletes.ts';
import type { DataFile } from '../sql/table-source.ts';

/** The same change, as if it had been made from `latest`. Throws ConflictError if a row that it deletes has gone. */
export function rebase(unsettled: Change, latest: Snapshot): Change {
  const change = settled(unsettled);
  const { table, readVersion = 0, removed = [], deleted = [] } = change;
  const files = filesNamed(latest, [...removed, ...deleted]);
  const fileOf = ({ key }: Removal | Deletion): DataFile => {
    const file = files.get(key);
    // One that came since has been restored.
    if (!file || (file.addedVersion ?? 0) > readVersion) throw new ConflictError(table);
    return file;
  };
  if (removed.some((removal) => liveRowsOf([fileOf(removal)]) !== removal.liveRows)) throw new ConflictError(table);
  const [emptied, partial]: [Removal[], Deletion[]] = [[], []];
  for (const deletion of deleted) {
    const file = fileOf(deletion);
    if (groupsOf(deletion.rowGroups).some(([rowGroup, rows]) => file.rowGroups[rowGroup]?.deleted?.overlaps(rows))) {
      throw new ConflictError(table);
    }
    if (countOf(deletion.rowGroups) === liveRowsOf([file])) emptied.push(removalOf(file));
    else partial.push(deletion);
  }
  return { ...change, readVersion: latest.version, removed: [...removed, ...emptied], deleted: partial };
}
