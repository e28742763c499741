/** A fragment's tables, as the engine's scans take them. */
import { LRUCache } from 'lru-cache';
import { ROW_ID_FIELD_ID } from '../../common/row-ids.ts';
import { onceIfKept, serialIfKept } from '../../common/rpc/kept-parts.ts';
import type { DataObject, TableInput } from '../../generated/table.ts';
import { cacheAddon, type Fill, type KeptTable, type StoredTable } from '../engine/cache-addon.ts';
import { deletesSuffix, keyPrefix, keySuffix } from './chunk-key.ts';
import { withSources } from './derived-columns.ts';

export interface ScannedTable {
  input: TableInput;
  scope: string;
  fill: Fill;
}

/** Of all kept lists together. Each takes about 200 bytes. */
const MAX_KEPT_ITEMS = 100_000;

const NO_BYTES = Buffer.alloc(0);

const keptPrefix = onceIfKept((object: DataObject, scope: string) => ({ scope, prefix: keyPrefix(scope, object) }));

function prefixOf(scope: string, object: DataObject): string {
  const kept = keptPrefix(object, scope);
  return kept?.scope === scope ? kept.prefix : keyPrefix(scope, object);
}

function toStoredColumns(columns: TableInput['columns']): StoredTable['columns'] {
  const { all, sources } = withSources(columns, keySuffix);
  return all.map((column, at) => ({
    type: column.type,
    keySuffix: keySuffix(column),
    isRowId: column.fieldId === ROW_ID_FIELD_ID,
    derivation: column.derivation,
    source: sources[at],
  }));
}

const keptColumns = onceIfKept(toStoredColumns);

function toStoredTable(table: ScannedTable | undefined): StoredTable {
  if (table === undefined)
    return {
      fill: 'none',
      columns: [],
      keyPrefixes: [],
      splits: new Float64Array(),
      deleteSuffixes: '',
      recentDeletes: NO_BYTES,
    };
  const { objects, columns } = table.input;
  const splits: number[] = [];
  let deleteSuffixes = '';
  const recent: Buffer[] = [];
  for (const [index, { rowGroups, rowCounts, cacheUntilMs, firstGroup, deletes, recentDeletes }] of objects.entries()) {
    for (const [at, rowGroup] of rowGroups.entries()) {
      const suffix = deletes[at] ? deletesSuffix(deletes[at]) : '';
      deleteSuffixes += suffix;
      const positions = recentDeletes[at] ?? NO_BYTES;
      if (positions.length > 0) recent.push(positions);
      splits.push(
        index,
        rowGroup,
        rowCounts[at] ?? 0,
        cacheUntilMs,
        firstGroup,
        suffix ? Buffer.byteLength(suffix) : 0,
        positions.length,
      );
    }
  }
  return {
    fill: table.fill,
    columns: keptColumns(columns, undefined) ?? toStoredColumns(columns),
    keyPrefixes: objects.map((object) => prefixOf(table.scope, object)),
    splits: new Float64Array(splits),
    deleteSuffixes,
    recentDeletes: Buffer.concat(recent),
  };
}

/** Undefined unless all of its parts are kept. */
function hashOf({ columns, objects }: TableInput): number | undefined {
  let hash = serialIfKept(columns);
  for (const object of objects) {
    const serial = serialIfKept(object);
    if (hash === undefined || serial === undefined) return undefined;
    hash = (Math.imul(hash, 0x01000193) + serial) & 0x3fff_ffff;
  }
  return hash;
}

interface Kept extends Pick<ScannedTable, 'scope' | 'fill'> {
  handle: KeptTable;
  /** Of its columns, and then of its objects. */
  serials: (number | undefined)[];
}

const isOf = (kept: Kept, { scope, fill, input }: ScannedTable): boolean =>
  kept.scope === scope &&
  kept.fill === fill &&
  kept.serials.length === 1 + input.objects.length &&
  kept.serials.every(
    (serial, at) => serial === serialIfKept(at > 0 ? (input.objects[at - 1] as DataObject) : input.columns),
  );

/** Keeps the lists of files that recur in the engine, so that a fragment pays nothing for their length there. */
export class StoredTables {
  readonly #kept = new LRUCache<number, Kept>({
    maxSize: MAX_KEPT_ITEMS,
    maxEntrySize: MAX_KEPT_ITEMS,
    dispose: ({ handle }) => queueMicrotask(() => cacheAddon().releaseTable(handle)),
  });

  /** The result must be used at once. */
  readonly of = (table: ScannedTable | undefined): StoredTable | KeptTable => {
    const hash = table && hashOf(table.input);
    if (!table || hash === undefined) return toStoredTable(table);
    const known = this.#kept.get(hash);
    if (known && isOf(known, table)) return known.handle;
    const { scope, fill, input } = table;
    const stored = toStoredTable(table);
    const handle = cacheAddon().keepTable(stored);
    const size =
      4 +
      stored.columns.length +
      stored.keyPrefixes.length +
      Math.ceil(stored.splits.length / 16 + stored.recentDeletes.length / 200);
    this.#kept.set(
      hash,
      { handle, scope, fill, serials: [input.columns, ...input.objects].map(serialIfKept) },
      { size },
    );
    return handle;
  };
}
