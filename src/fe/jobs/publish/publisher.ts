import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { writeManifestList } from '../../../common/iceberg/manifests.ts';
import type { IcebergSnapshot, TableMetadata } from '../../../common/iceberg/metadata.ts';
import { KeyedTurns } from '../../../common/keyed-turns.ts';
import { ICEBERG_REWRITE_WAIT_MS, MAX_ICEBERG_SNAPSHOTS } from '../../../common/limits.ts';
import { hadoopUrlOf } from '../../../storage/hdfs/open-hdfs.ts';
import type { ObjectStore } from '../../../storage/object-store.ts';
import { ConflictError } from '../../catalog/change.ts';
import { misreadColumn } from '../../catalog/plain-files.ts';
import { earlierSnapshots, holdSnapshot } from '../../catalog/published.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import type { Timeline } from '../../catalog/timeline.ts';
import { quoteName } from '../../sql/names.ts';
import type { DataFile } from '../../sql/table-source.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import type { Compaction } from '../upkeep/compaction.ts';
import { describeTable } from './describe.ts';
import { FileBatch } from './file-batch.ts';
import { inParts, listEntry, needPart, type Part, summaryOf } from './parts.ts';

/** Times are rounded up to this part of the time to keep, so that few loads have any to extend. */
const RENEWALS = 4;

export interface LoadedTable {
  'metadata-location': string;
  metadata: TableMetadata;
}

interface Uses extends Pick<Shared, 'catalog' | 'tableFiles'> {
  storageUrl: string;
  /** An S3 store starts a thread, which an FE with no such readers does not need. */
  openStore(): Pick<ObjectStore, 'putFile'>;
  timeline: Pick<Timeline, 'upTo'>;
  admission: Pick<Admission, 'takeSlot' | 'giveWay'>;
  compaction: Pick<Compaction, 'rewriteMisread'>;
}

class MisreadError extends Error {
  constructor(column: TableColumn) {
    super(`column '${column.name}' was added with a default or widened, and older files must be rewritten to show it`);
  }
}

/** Iceberg's readers take a path as it is written, with no escapes. */
function rootOf(storageUrl: string): string {
  const url = storageUrl.startsWith('file:') ? `file://${fileURLToPath(storageUrl)}` : storageUrl;
  return hadoopUrlOf(url) ?? url.replace(/\/+$/, '');
}

/** Shows tables as Iceberg tables over the same data files. It checks no privileges. */
export class Publisher {
  readonly #uses: Uses;
  readonly #turns = new KeyedTurns();
  /** Those of each table's last load, by their first file. */
  #parts = new WeakMap<Table, Map<DataFile, Part>>();
  #store: Pick<ObjectStore, 'putFile'> | undefined;

  constructor(uses: Uses) {
    this.#uses = uses;
    uses.catalog.onGoingBack(() => {
      this.#parts = new WeakMap();
    });
  }

  /** Its latest version. `find` gives the table, and is called again if that may have been altered. */
  async load(find: () => Table, execution: Execution): Promise<LoadedTable> {
    const { catalog, admission } = this.#uses;
    for (;;) {
      const table = find();
      const slot = await admission.takeSlot(execution);
      try {
        return await this.#turns.take([table], execution.signal, () => this.#publish(table, execution));
      } catch (error) {
        if (!(error instanceof MisreadError || error instanceof ConflictError)) throw error;
        slot.release();
        execution.activity.slot = undefined;
        if (error instanceof MisreadError) await this.#rewrite(table, error.message, execution);
        await catalog.catchUp();
        await admission.giveWay(execution);
      }
    }
  }

  /** The work goes on after the wait has ended, so a later load finds it done. */
  async #rewrite(table: Table, why: string, { globals, startedAtMs, signal }: Execution): Promise<void> {
    const { database, name, properties } = table;
    const problem = `'${database}.${name}' cannot be read as Iceberg yet: ${why}`;
    if (globals.get('disable_auto_compaction') || properties.disable_auto_compaction?.toLowerCase() === 'true') {
      throw invalid(`${problem}. Run ADMIN COMPACT TABLE ${quoteName(database)}.${quoteName(name)}`);
    }
    const waitMs = startedAtMs + ICEBERG_REWRITE_WAIT_MS - Date.now();
    const rewritten = this.#uses.compaction.rewriteMisread(table).then(
      () => true,
      (error: unknown) => error instanceof ConflictError || Promise.reject(error),
    );
    const isDone = await Promise.race([rewritten, sleep(Math.max(waitMs, 0), false, { signal })]);
    if (!isDone || waitMs <= 0) throw new BulkheadError('UNAVAILABLE', `${problem}. That has begun; try again later`);
  }

  async #publish(table: Table, execution: Execution): Promise<LoadedTable> {
    const { catalog, tableFiles, admission, storageUrl } = this.#uses;
    const { startedAtMs, signal } = execution;
    const keepMs = 1000 * execution.globals.get('iceberg_snapshot_keep_second');
    const stepMs = keepMs / RENEWALS;
    const untilMs = Math.ceil((Date.now() + keepMs) / stepMs) * stepMs;
    const pause = async (): Promise<void> => {
      await admission.giveWay(execution);
      signal.throwIfAborted();
    };
    const root = rootOf(storageUrl);
    this.#store ??= this.#uses.openStore();
    const batch = new FileBatch({ catalog, store: this.#store, root, table, startedAtMs, untilMs, signal, pause });

    const snapshot = await tableFiles.snapshot(table);
    const { version } = snapshot;
    const known = this.#parts;
    const parts = await this.#partsOf(snapshot, known.get(table), batch);
    const current = version > 0 ? await this.#snapshotOf(snapshot, parts, batch) : undefined;
    const wanted = { version, untilMs: Date.now() + keepMs / 2, count: MAX_ICEBERG_SNAPSHOTS - 1 };
    const earlier = await catalog.read((tx) => earlierSnapshots(tx, table, wanted));
    await pause();
    const snapshots = earlier
      .filter((row, index) => row.version !== earlier[index - 1]?.version)
      .map((row): IcebergSnapshot => JSON.parse(row.snapshot))
      // The storage may have been moved.
      .filter((other) => other['manifest-list'].startsWith(`${root}/`))
      .reverse()
      .concat(current?.snapshot ?? []);
    const metadata = describeTable(table, { clusterId: catalog.clusterId, root }, snapshots);
    const json = JSON.stringify(metadata);
    const file = await batch.needOne({ suffix: 'metadata.json', identity: json, make: async () => Buffer.from(json) });

    const held = { table_id: table.id, version, edition: table.edition ?? 0, expires_at_ms: untilMs };
    await batch.save(
      current &&
        ((tx) => holdSnapshot(tx, { ...held, list_key: current.listKey, snapshot: JSON.stringify(current.snapshot) })),
    );
    known.set(table, new Map(parts.map((part) => [part.files[0] as DataFile, part])));
    return { 'metadata-location': batch.pathOf(file), metadata };
  }

  async #partsOf({ table, files: all }: Snapshot, known: Map<DataFile, Part> | undefined, batch: FileBatch) {
    const { untilMs, pause } = batch.context;
    const parts: Part[] = [];
    for (const files of inParts(all)) {
      await pause();
      const part = known?.get(files[0] as DataFile);
      const isSame = part?.files.length === files.length && files.every((file, at) => file === part.files[at]);
      if (isSame && part.untilMs >= untilMs) {
        parts.push(part);
        continue;
      }
      for (const file of files) {
        const column = misreadColumn(file, table);
        if (column) throw new MisreadError(column);
      }
      parts.push(await needPart(batch, files));
    }
    return parts;
  }

  /** Its id is its version. It names no parent, so a reader of changes fails rather than miss those in between. */
  async #snapshotOf({ table, version }: Snapshot, parts: readonly Part[], batch: FileBatch) {
    const manifests = parts.flatMap((part) => part.manifests);
    const edition = table.edition ?? 0;
    const list = await batch.needOne({
      suffix: 'list.avro',
      identity: `${version} ${edition} ${manifests.map(({ file }) => file.key)}`,
      make: () =>
        writeManifestList(
          manifests.map((manifest) => listEntry(batch, manifest)),
          version,
          version,
        ),
    });
    const commit = await this.#uses.timeline.upTo(table, 'version', version);
    if (commit?.version !== version) throw new ConflictError(table, 'clean-up has removed its version');
    const snapshot: IcebergSnapshot = {
      'snapshot-id': version,
      'sequence-number': version,
      'timestamp-ms': commit.committed_at_ms,
      'manifest-list': batch.pathOf(list),
      summary: summaryOf(parts),
      'schema-id': edition,
    };
    return { snapshot, listKey: list.key };
  }
}
