/** Outside Iceberg catalogs and their tables. The caller has checked the user's privileges. */
import { LRUCache } from 'lru-cache';
import type { Field } from '../../../common/iceberg/metadata.ts';
import type { TableVersion } from '../../../common/iceberg/table-version.ts';
import { KeyedTurns } from '../../../common/keyed-turns.ts';
import { MAX_LAKE_DELETE_BYTES, MAX_LAKE_LISTING_BYTES } from '../../../common/limits.ts';
import { slices } from '../../../common/lists.ts';
import {
  LakeService,
  type LoadedTable,
  type LoadTableRequest,
  type ListNamesRequest_Subject as Subject,
} from '../../../generated/lake.ts';
import type { OutsideCatalog, OutsideCatalogs } from '../../catalog/outside-catalogs.ts';
import { splitsOf } from '../../planner/splits.ts';
import { bareDatabase, catalogOf, shownDatabase } from '../../sql/catalog-names.ts';
import type { DataFile, SourceColumn, TableSource } from '../../sql/table-source.ts';
import { type TimeZone, timeZoneNamed } from '../../sql/typing/time-zone.ts';
import type { Secrets } from '../../state/secrets.ts';
import type { Execution } from '../../state/session/execution.ts';
import { sessionZone } from '../external/parquet-source.ts';
import type { Dispatcher } from '../run-plan.ts';
import { hasInstants } from './columns.ts';
import { Connection, digestOf } from './connection.ts';
import { FileOpener } from './file-opener.ts';
import { ManifestCache, memoryOf } from './manifests.ts';
import { LakeSnapshot } from './snapshot.ts';
import { TableStore } from './table-store.ts';

const DESCRIPTION_CACHE_BYTES = 32 * 1024 * 1024;
/** Two of the largest. */
const SNAPSHOT_CACHE_BYTES = 2 * (MAX_LAKE_LISTING_BYTES + MAX_LAKE_DELETE_BYTES);
/** A table that keeps changing leaves snapshots behind that nobody reads again. */
const UNUSED_SNAPSHOT_MS = 600_000;
/** What a snapshot takes for each file besides its entry, once a few of its columns have been asked about. */
const BYTES_PER_FILE = 2000;
/** And for each column of each file, as groups of files keep their merged bounds. */
const BYTES_PER_BOUND = 16;
/** A parsed schema, and the columns made from it, take this many times its text. */
const SCHEMA_GROWTH = 10;
/** Keys that a catalog hands out expire, usually after an hour. */
const VENDED_KEYS_MS = 300_000;
/** A power of the file tree's fan-out, so that the groups of such a slice are those of the whole list. */
const FILES_PER_STEP = 256;
const UTC: TimeZone = { offsetSeconds: 0 };

/** With neither, the table as it is now. */
export type Moment = Pick<LoadTableRequest, 'version' | 'timeMs'>;

interface Description {
  connection: Connection;
  loaded: LoadedTable;
  version: TableVersion;
  digest: string;
  hasInstants: boolean;
  askedAtMs: number;
}

interface Kept {
  snapshot: LakeSnapshot;
  /** Without its delete vectors. */
  bytes: number;
}

export class Lake {
  readonly catalogs: OutsideCatalogs;
  readonly #dispatcher: Dispatcher;
  readonly #secrets: Secrets;
  readonly #manifests: ManifestCache;
  readonly #opener: FileOpener;
  readonly #builds = new KeyedTurns();
  readonly #summarized = new WeakMap<readonly DataFile[], Set<SourceColumn>>();
  readonly #connections = new WeakMap<OutsideCatalog, Connection>();
  readonly #descriptions = new LRUCache<string, Description>({
    maxSize: DESCRIPTION_CACHE_BYTES,
    sizeCalculation: ({ loaded }) => SCHEMA_GROWTH * loaded.version.length,
  });
  readonly #snapshots = new LRUCache<string, Kept>({
    maxSize: SNAPSHOT_CACHE_BYTES,
    sizeCalculation: ({ snapshot, bytes }) => bytes + snapshot.deleteBytes,
    ttl: UNUSED_SNAPSHOT_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  constructor(catalogs: OutsideCatalogs, dispatcher: Dispatcher, secrets: Secrets) {
    this.catalogs = catalogs;
    this.#dispatcher = dispatcher;
    this.#secrets = secrets;
    this.#manifests = new ManifestCache(dispatcher);
    this.#opener = new FileOpener(dispatcher);
  }

  async connection(catalog: OutsideCatalog): Promise<Connection> {
    const connection = this.#connections.get(catalog) ?? (await Connection.open(catalog, this.#secrets));
    this.#connections.set(catalog, connection);
    return connection;
  }

  /** `database` is as in catalog-names.ts. With only a catalog, its databases are listed. */
  async names(
    database: string,
    subject: Exclude<Subject, 'NESTED_NAMESPACES'>,
    execution: Execution,
  ): Promise<string[]> {
    const { connection, namespace } = await this.#reach(database);
    const isNested = subject === 'NAMESPACES' && connection.hasNestedNamespaces;
    const request = {
      catalog: connection.rest(execution.globals),
      namespace,
      subject: isNested ? 'NESTED_NAMESPACES' : subject,
    } as const;
    return (await this.#dispatcher.ask(LakeService.listNames, request, execution)).names;
  }

  async fields(database: string, table: string, execution: Execution): Promise<Field[]> {
    return (await this.#describe(database, table, {}, execution)).version.fields;
  }

  async history(database: string, table: string, execution: Execution): Promise<LoadedTable['history']> {
    const { connection, namespace } = await this.#reach(database);
    const request = { catalog: connection.rest(execution.globals), namespace, table, withHistory: true };
    return (await this.#dispatcher.ask(LakeService.loadTable, request, execution)).history;
  }

  /** The result is for this execution alone. */
  async source(database: string, table: string, moment: Moment, execution: Execution): Promise<TableSource> {
    const description = await this.#describe(database, table, moment, execution);
    const { connection, loaded, version } = description;
    const store = new TableStore(connection, [database, table, version.uuid], loaded.storage, execution.globals);
    const zone = description.hasInstants ? sessionZone(execution.variables) : {};
    const key = `${store.scope} ${description.digest} ${zone.zoneName ?? zone.zoneOffsetSeconds}`;
    const build = async (): Promise<Kept> => {
      const kept =
        this.#snapshots.get(key) ??
        (await this.#build(`${shownDatabase(database)}.${table}`, description, store, execution));
      this.#snapshots.set(key, kept);
      return kept;
    };
    const { snapshot, bytes } = this.#snapshots.get(key) ?? (await this.#inTurn(key, execution, build));
    const { name, columns, files, somePath } = snapshot;
    const external = somePath === undefined ? undefined : Object.assign(store.of(somePath), zone);
    const used = new Set<SourceColumn>();
    const prepare = (positions: readonly number[]): Promise<void> => {
      for (const position of positions) used.add(columns[position] as SourceColumn);
      return this.#summarize(files, used, execution);
    };
    if (!external || snapshot.isOpen) return { name, columns, files, external, prepare };
    const opener = {
      files,
      open: async (wanted: readonly DataFile[]): Promise<void> => {
        await this.#opener.open(wanted, { snapshot, external, execution });
        this.#snapshots.set(key, { snapshot, bytes });
        opener.files = snapshot.files;
        await this.#summarize(opener.files, used, execution);
      },
    };
    return { name, columns, files, external, prepare, opener };
  }

  /**
   * A listing is large, so a user makes one at a time, and a group's statements wait for the one that they all want. None
   * waits for another group. It takes its slot first, or those that wait could hold the one that it needs.
   */
  async #inTurn<T>(key: string, execution: Execution, work: () => Promise<T>): Promise<T> {
    const group = await this.#dispatcher.admitEarly(execution);
    const { access, signal } = execution;
    const [user, snapshot] = [{ id: `${group} ${access.account.id}` }, { id: `${group} ${key}` }];
    return this.#builds.take([user], signal, () => this.#builds.take([snapshot], signal, work));
  }

  async #reach(database: string): Promise<{ catalog: OutsideCatalog; connection: Connection; namespace: string[] }> {
    const catalog = this.catalogs.require(catalogOf(database) as string);
    const connection = await this.connection(catalog);
    const name = bareDatabase(database);
    return {
      catalog,
      connection,
      namespace: name === undefined ? [] : connection.hasNestedNamespaces ? name.split('.') : [name],
    };
  }

  async #describe(database: string, table: string, moment: Moment, execution: Execution): Promise<Description> {
    const { catalog, connection, namespace } = await this.#reach(database);
    const request = { catalog: connection.rest(execution.globals), namespace, table, ...moment, withHistory: false };
    const key = JSON.stringify([connection.identity, catalog.refreshes, namespace, table, moment]);
    const known = this.#descriptions.get(key);
    const askedAtMs = performance.now();
    const keepMs = Math.min(
      connection.refreshMs,
      known?.loaded.storage['s3.session-token'] ? VENDED_KEYS_MS : Infinity,
    );
    if (known?.connection === connection && askedAtMs - known.askedAtMs < keepMs) return known;
    const loaded = await this.#dispatcher.ask(LakeService.loadTable, request, execution);
    const description = {
      ...(known?.loaded.version === loaded.version ? known : parsed(loaded)),
      connection,
      loaded,
      askedAtMs,
    };
    this.#descriptions.set(key, description);
    return description;
  }

  async #build(
    name: string,
    { version, loaded, hasInstants }: Description,
    store: TableStore,
    execution: Execution,
  ): Promise<Kept> {
    const snapshot = new LakeSnapshot(
      name,
      version,
      hasInstants ? timeZoneNamed(execution.variables.get('time_zone')) : UTC,
    );
    const schemaBytes = SCHEMA_GROWTH * loaded.version.length;
    if (version.manifestList === undefined) return { snapshot, bytes: schemaBytes };
    const listing = await this.#manifests.list(name, version.manifestList, store, execution);
    for (const page of listing.files) {
      for (const entry of page) snapshot.add(entry);
      await this.#dispatcher.giveWay(execution);
    }
    return {
      snapshot,
      bytes:
        schemaBytes + memoryOf(listing) + (BYTES_PER_FILE + BYTES_PER_BOUND * version.fields.length) * listing.count,
    };
  }

  /** Makes the splits of new files and merges their bounds, which the planner then finds memoised. */
  async #summarize(
    files: readonly DataFile[],
    columns: ReadonlySet<SourceColumn>,
    execution: Execution,
  ): Promise<void> {
    const done = this.#summarized.get(files);
    const lacking = [...columns].filter((column) => !done?.has(column));
    if (done && lacking.length === 0) return;
    for (const some of slices(files, FILES_PER_STEP)) {
      const splits = splitsOf({ name: '', columns: [], files: some });
      for (const column of lacking) {
        splits.stats(column);
        await this.#dispatcher.giveWay(execution);
      }
      await this.#dispatcher.giveWay(execution);
    }
    const whole = splitsOf({ name: '', columns: [], files });
    for (const column of lacking) {
      whole.stats(column);
      await this.#dispatcher.giveWay(execution);
    }
    this.#summarized.set(files, new Set([...(done ?? []), ...lacking]));
  }
}

function parsed({ version: text }: LoadedTable): Pick<Description, 'version' | 'digest' | 'hasInstants'> {
  const version: TableVersion = JSON.parse(text);
  return { version, digest: digestOf(text), hasInstants: hasInstants([...version.fields, ...version.formerFields]) };
}
