/** Learns what manifests do not tell of a data file: its row groups, and which of its rows are deleted. */
import { LRUCache } from 'lru-cache';
import { BulkheadError } from '../../../common/errors.ts';
import { CONTENT } from '../../../common/iceberg/manifests.ts';
import { KeyedTurns } from '../../../common/keyed-turns.ts';
import { MAX_LAKE_DELETE_BYTES } from '../../../common/limits.ts';
import { groupBy, slices } from '../../../common/lists.ts';
import { type Footers_Footer as Footer, LakeService } from '../../../generated/lake.ts';
import { DataObject, type ExternalStore } from '../../../generated/table.ts';
import { type FileRows, unite } from '../../sql/deletes.ts';
import type { DataFile } from '../../sql/table-source.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Dispatcher } from '../run-plan.ts';
import { type DeleteFile, type ListedFile, markOf } from './delete-index.ts';
import { type DeleteQuery, findDeleted, type OpenedFile } from './delete-queries.ts';
import { constantsOf } from './partitions.ts';
import { bytesOfRows, type LakeSnapshot } from './snapshot.ts';

const FOOTER_CACHE_BYTES = 64 * 1024 * 1024;
const BYTES_PER_ENTRY = 300;
const FOOTERS_PER_CALL = 256;
/** Each is a row of constants in a plan. */
const FILES_PER_QUERY = 512;

/** The rows that some delete files take from a data file. A later snapshot can start from them if it has all of those. */
interface Deleted {
  rows: FileRows;
  /** Of those delete files: the latest sequence number, and the sum of their marks. */
  sequence: number;
  mark: number;
}

interface Pending {
  unopened: DataFile;
  listed: ListedFile;
  deleted: Deleted;
  /** Those that `deleted.rows` does not reflect yet. */
  deletes: DeleteFile[];
}

export interface Opening {
  snapshot: LakeSnapshot;
  external: ExternalStore;
  execution: Execution;
}

const nameOf = ({ external }: Opening, { entry, key }: ListedFile): string =>
  `${external.cacheScope} ${entry.sizeBytes} ${entry.sequence} ${key}`;

/** Two instants can share a time on a zone's clock, so they are compared in UTC, where the zone's bounds do not hold. */
function inUtc(query: DeleteQuery): DeleteQuery {
  const unmoved = ({ listed, file }: OpenedFile): OpenedFile => {
    const rowGroups = file.rowGroups.map(({ rowCount }) => ({ rowCount, stats: {} }));
    return { listed, file: { ...file, rowGroups, constants: constantsOf(listed.partition) } };
  };
  const external = { ...query.external, zoneName: undefined, zoneOffsetSeconds: undefined };
  return { ...query, external, data: query.data.map(unmoved), deletes: query.deletes.map(unmoved) };
}

/** Files never change, so what it has learnt serves the snapshots that follow. */
export class FileOpener {
  readonly #dispatcher: Dispatcher;
  readonly #turns = new KeyedTurns();
  readonly #footers = new LRUCache<string, Footer>({
    maxSize: FOOTER_CACHE_BYTES,
    sizeCalculation: ({ rowGroups }) =>
      rowGroups.reduce((sum, { metrics }) => sum + BYTES_PER_ENTRY + metrics.length, BYTES_PER_ENTRY),
  });
  readonly #deleted = new LRUCache<string, Deleted>({
    maxSize: MAX_LAKE_DELETE_BYTES,
    sizeCalculation: ({ rows }) => 2 * BYTES_PER_ENTRY + bytesOfRows(rows),
  });

  constructor(dispatcher: Dispatcher) {
    this.#dispatcher = dispatcher;
  }

  /** A group's statements take turns at one table, so that what they all need is read once. */
  async open(files: readonly DataFile[], opening: Opening): Promise<void> {
    const { external, execution } = opening;
    const table = { id: `${await this.#dispatcher.admitEarly(execution)} ${external.cacheScope}` };
    for (const some of slices(files, FILES_PER_QUERY)) {
      await this.#turns.take([table], execution.signal, () => this.#openSome(some, opening));
    }
  }

  async #openSome(files: readonly DataFile[], opening: Opening): Promise<void> {
    const { snapshot, execution } = opening;
    const pending: Pending[] = [];
    for (const unopened of files) {
      const listed = snapshot.listedAs(unopened);
      if (listed) pending.push({ unopened, listed, ...this.#resume(listed, opening) });
      await this.#dispatcher.giveWay(execution);
    }
    const footers = await this.#footersOf(
      pending.map(({ listed }) => listed),
      opening,
    );
    const groupsOf = (listed: ListedFile): Footer['rowGroups'] => (footers.get(listed) as Footer).rowGroups;

    const deletes = new Set<DeleteFile>();
    for (const file of pending) {
      for (const each of file.deletes) deletes.add(each);
      await this.#dispatcher.giveWay(execution);
    }
    const kindOf = ({ entry }: DeleteFile): string =>
      entry.content === CONTENT.equalityDeletes ? `${entry.equalityIds}` : '';
    for (const alike of groupBy(deletes, kindOf).values()) {
      for (const some of slices(alike, FILES_PER_QUERY)) {
        const included = new Set(some);
        const reached = pending.filter((file) => file.deletes.some((each) => included.has(each)));
        const data = reached.map(({ listed }) => ({ listed, file: snapshot.opened(listed, groupsOf(listed)) }));
        const found = await this.#apply(some, data, opening);
        for (const [at, { deleted }] of reached.entries()) deleted.rows = unite(deleted.rows, found[at] ?? {});
      }
    }
    for (const { listed, deleted, deletes: applied } of pending) {
      if (applied.length > 0) this.#deleted.set(nameOf(opening, listed), deleted);
    }
    snapshot.replace(
      pending.map(({ unopened, listed, deleted }) => [
        unopened,
        snapshot.opened(listed, groupsOf(listed), deleted.rows),
      ]),
    );
  }

  #resume(listed: ListedFile, opening: Opening): Pick<Pending, 'deleted' | 'deletes'> {
    const all = opening.snapshot.deletes.of(listed);
    const known = all.length > 0 ? this.#deleted.get(nameOf(opening, listed)) : undefined;
    const holds = known && markOf(all.filter(({ entry }) => entry.sequence <= known.sequence)) === known.mark;
    const sequence = all.reduce((latest, { entry }) => Math.max(latest, entry.sequence), 0);
    return {
      deleted: { rows: holds ? known.rows : {}, sequence, mark: markOf(all) },
      deletes: holds ? all.filter(({ entry }) => entry.sequence > known.sequence) : all,
    };
  }

  /** The delete files are of one kind. */
  async #apply(files: readonly DeleteFile[], data: OpenedFile[], opening: Opening): Promise<FileRows[]> {
    const { snapshot, execution } = opening;
    const footers = await this.#footersOf(files, opening);
    const deletes = files.map((listed) => ({
      listed,
      file: snapshot.opened(listed, (footers.get(listed) as Footer).rowGroups),
    }));
    const { entry } = files[0] as DeleteFile;
    const keys = entry.content === CONTENT.equalityDeletes ? snapshot.keysOf(entry) : undefined;
    const query = { name: snapshot.name, external: opening.external, data, deletes, keys };
    return findDeleted(
      keys?.some(({ iceberg }) => iceberg?.isInstant) ? inUtc(query) : query,
      this.#dispatcher,
      execution,
    );
  }

  async #footersOf(files: readonly ListedFile[], opening: Opening): Promise<Map<ListedFile, Footer | undefined>> {
    const { snapshot, external, execution } = opening;
    const footers = new Map(files.map((file) => [file, this.#footers.get(nameOf(opening, file))]));
    for (const some of slices(
      files.filter((file) => !footers.get(file)),
      FOOTERS_PER_CALL,
    )) {
      const objects = some.map(({ key, entry }) => DataObject.create({ key, sizeBytes: entry.sizeBytes }));
      const reply = await this.#dispatcher.ask(LakeService.readFooters, { store: external, objects }, execution);
      for (const [at, file] of some.entries()) {
        footers.set(file, reply.footers[at]);
        this.#footers.set(nameOf(opening, file), reply.footers[at]);
      }
    }
    for (const [{ entry }, footer] of footers) {
      const rows = footer?.rowGroups.reduce((sum, { rowCount }) => sum + rowCount, 0);
      if (rows !== entry.rowCount) {
        throw new BulkheadError('BAD_DATA', `${entry.path} has ${rows} rows, and its manifest says ${entry.rowCount}`);
      }
      if (!footer?.hasFieldIds && !snapshot.hasNameMapping && entry.content !== CONTENT.positionDeletes) {
        throw snapshot.refusal(`${entry.path} has no field ids, and the table lacks 'schema.name-mapping.default'`);
      }
    }
    return footers;
  }
}
