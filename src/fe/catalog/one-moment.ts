import type { Catalog } from './catalog.ts';
import type { Snapshot } from './snapshots.ts';
import type { Table } from './table.ts';
import { topicOf } from './table-files.ts';
import type { Timeline } from './timeline.ts';

/** For one statement outside a transaction. Its tables are as late as they can be while it sees no half of a commit. */
export function oneMomentReader(catalog: Catalog, timeline: Timeline): (table: Table) => Promise<Snapshot> {
  const read: Table[] = [];
  // The snapshots of those are all right at this revision.
  let revision = 0;
  return async (table) => {
    // A snapshot comes from the database, so it can be ahead of the mirrors.
    if (catalog.revision < revision) await catalog.refresh();
    const seen = catalog.revision;
    let snapshot = await timeline.latest(table);
    if (read.length > 0 && catalog.revision < snapshot.revision) await catalog.refresh();
    if (read.every((earlier) => catalog.revisionOf(topicOf(earlier)) <= revision)) {
      revision = Math.max(revision, seen, snapshot.revision);
    } else {
      snapshot = await timeline.snapshotAsOf(table, revision);
    }
    read.push(table);
    return snapshot;
  };
}
