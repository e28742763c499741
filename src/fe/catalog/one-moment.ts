import type { Soon } from '../../common/soon.ts';
import type { Catalog } from './catalog.ts';
import type { Snapshot } from './snapshots.ts';
import type { Table } from './table.ts';
import { topicOf } from './table-files.ts';
import type { Timeline } from './timeline.ts';

/** For one statement outside a transaction. Its tables are as late as they can be while it sees no half of a commit. */
export class OneMoment {
  /** The snapshots given so far are all right at this one. A table created since is given as it began. */
  revision = 0;
  readonly #read: Table[] = [];
  readonly #catalog: Catalog;
  readonly #timeline: Timeline;

  constructor(catalog: Catalog, timeline: Timeline) {
    this.#catalog = catalog;
    this.#timeline = timeline;
  }

  readonly snapshotOf = (table: Table): Soon<Snapshot> => {
    const loaded = this.#read.length === 0 ? this.#timeline.latestIfLoaded(table) : undefined;
    if (!loaded) return this.#load(table);
    this.revision = Math.max(this.#catalog.revision, loaded.revision);
    this.#read.push(table);
    return loaded;
  };

  async #load(table: Table): Promise<Snapshot> {
    const catalog = this.#catalog;
    // A snapshot comes from the database, so it can be ahead of the mirrors.
    if (catalog.revision < this.revision) await catalog.refresh();
    const seen = catalog.revision;
    let snapshot = await this.#timeline.latest(table);
    if (this.#read.length > 0 && catalog.revision < snapshot.revision) await catalog.refresh();
    if (this.#read.every((earlier) => catalog.revisionOf(topicOf(earlier)) <= this.revision)) {
      this.revision = Math.max(this.revision, seen, snapshot.revision);
    } else {
      snapshot = await this.#timeline.snapshotAsOf(table, this.revision);
    }
    this.#read.push(table);
    return snapshot;
  }
}
