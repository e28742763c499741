/** One snapshot of an outside table, as a source of scans. Its files are opened as queries come to need them. */
import { BulkheadError } from '../../../common/errors.ts';
import { CONTENT } from '../../../common/iceberg/manifests.ts';
import type { TableVersion } from '../../../common/iceberg/table-version.ts';
import { MAX_LAKE_DELETE_BYTES } from '../../../common/limits.ts';
import type { LakeFile, Footers_RowGroup as StoredGroup } from '../../../generated/lake.ts';
import type { FileRows } from '../../sql/deletes.ts';
import type { DataFile, SourceColumn } from '../../sql/table-source.ts';
import type { TimeZone } from '../../sql/typing/time-zone.ts';
import { columnOf } from './columns.ts';
import { DeleteIndex, type ListedFile } from './delete-index.ts';
import { constantsOf, Partitions } from './partitions.ts';
import { Statistics } from './statistics.ts';
import { inOneRoot, keyOf, rootOf } from './table-store.ts';

export const bytesOfRows = (rows: FileRows): number =>
  Object.values(rows).reduce((sum, { bytes }) => sum + bytes.length, 0);

export class LakeSnapshot {
  readonly name: string;
  readonly columns: readonly SourceColumn[];
  readonly deletes = new DeleteIndex();
  readonly hasNameMapping: boolean;
  /** Of any one of its files. They are all in one store. */
  somePath: string | undefined;
  /** Of the delete vectors that it holds. */
  deleteBytes = 0;
  readonly #formerColumns: readonly SourceColumn[];
  readonly #partitions: Partitions;
  readonly #statistics: Statistics;
  readonly #unopened = new Map<DataFile, { listed: ListedFile; place: number }>();
  #files: DataFile[] = [];

  /** Instants are read in `zone`. */
  constructor(name: string, version: TableVersion, zone: TimeZone) {
    const { fields, formerFields, mappedNames } = version;
    const types = new Map(
      [...fields, ...formerFields].flatMap(({ id, type }) => (typeof type === 'string' ? [[id, type]] : [])),
    );
    this.name = name;
    this.columns = fields.map((field) => columnOf(field, mappedNames));
    this.hasNameMapping = mappedNames !== undefined;
    this.#formerColumns = formerFields.map((field) => columnOf(field, mappedNames));
    this.#partitions = new Partitions(version, types);
    this.#statistics = new Statistics(types, zone);
  }

  /** Another array after each `replace`. */
  get files(): readonly DataFile[] {
    return this.#files;
  }

  get isOpen(): boolean {
    return this.#unopened.size === 0;
  }

  refusal(why: string): BulkheadError {
    return new BulkheadError('NOT_SUPPORTED', `'${this.name}' cannot be read: ${why}`);
  }

  /** Call for each of its files, before it is used. */
  add(entry: LakeFile): void {
    const { path, format, content, rowCount } = entry;
    if (rowCount === 0) return;
    if (format === 'PUFFIN') throw this.refusal(`it has deletion vectors, which are not supported, in ${path}`);
    if (format !== 'PARQUET') throw this.refusal(`only Parquet files are supported, and ${path} is ${format}`);
    this.somePath ??= path;
    const roots = [rootOf(this.somePath), rootOf(path)] as const;
    if (!inOneRoot(...roots)) throw this.refusal(`its files are in both ${roots.join(' and ')}`);
    const partition = this.#partitions.of(entry);
    const listed = { entry, key: keyOf(path), partition, stats: this.#statistics.ofFile(entry, partition) };
    if (content === CONTENT.data) {
      const file = {
        key: listed.key,
        sizeBytes: entry.sizeBytes,
        version: '',
        rowGroups: [{ rowCount, stats: listed.stats }],
        isUnopened: true,
      };
      this.#unopened.set(file, { listed, place: this.#files.push(file) - 1 });
    } else {
      if (content === CONTENT.equalityDeletes) this.keysOf(entry);
      this.deletes.add(listed);
    }
  }

  /** The columns that a file of equality deletes compares. */
  keysOf({ equalityIds, path }: LakeFile): SourceColumn[] {
    if (equalityIds.length === 0) throw this.refusal(`the equality deletes in ${path} name no column`);
    return equalityIds.map((id) => {
      const hasId = ({ fieldId }: SourceColumn): boolean => fieldId === id;
      const column = this.columns.find(hasId) ?? this.#formerColumns.find(hasId);
      if (column && !column.unreadable && !column.type.members) return column;
      throw this.refusal(`the equality deletes in ${path} compare field ${id}, which is nested or cannot be read`);
    });
  }

  /** Undefined once it has been opened. */
  listedAs(file: DataFile): ListedFile | undefined {
    return this.#unopened.get(file)?.listed;
  }

  /** With the row groups that its footer lists. */
  opened(
    { entry, key, partition, stats }: ListedFile,
    groups: readonly StoredGroup[],
    deleted: FileRows = {},
  ): DataFile {
    const rowGroups = groups.map(({ rowCount, metrics }, at) => ({
      rowCount,
      deleted: deleted[at],
      stats: groups.length === 1 ? stats : this.#statistics.ofRowGroup(stats, entry.rowCount, rowCount, metrics),
    }));
    const constants = constantsOf(partition, (value, fieldId) => this.#statistics.valueAsRead(value, fieldId));
    return { key, sizeBytes: entry.sizeBytes, version: '', rowGroups, constants };
  }

  /** Puts opened files in the places of unopened ones, unless another statement has been quicker. */
  replace(files: readonly (readonly [unopened: DataFile, opened: DataFile])[]): void {
    const next = this.#files.slice();
    this.#files = next;
    for (const [unopened, opened] of files) {
      const place = this.#unopened.get(unopened)?.place;
      if (place === undefined) continue;
      const bytes = opened.rowGroups.reduce((sum, { deleted }) => sum + (deleted?.bytes.length ?? 0), this.deleteBytes);
      if (bytes > MAX_LAKE_DELETE_BYTES) {
        const problem = `The deleted rows of '${this.name}' take more than ${MAX_LAKE_DELETE_BYTES / 2 ** 20} MiB`;
        throw new BulkheadError('LIMIT_EXCEEDED', `${problem}; compact it`);
      }
      this.deleteBytes = bytes;
      this.#unopened.delete(unopened);
      next[place] = opened;
    }
  }
}
