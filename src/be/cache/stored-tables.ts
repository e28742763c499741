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

const keptPrefix = onceIfKept((object: DataObject, scope: string) => ({ scope, prefix: keyPrefix(scope, object) }));

function prefixOf(scope: string, object: DataObject): string {
  const kept = keptPrefix(object, scope);
  return kept?.scope === scope ? kept.prefix : keyPrefix(scope, object);
}

function toStoredTable(table: ScannedTable | undefined): StoredTable {
  if (table === undefined)
    return { fill: 'none', columns: [], keyPrefixes: [], splits: new Float64Array(), deleteSuffixes: '' };
  const { objects } = table.input;
  const { all, sources } = withSources(table.input.columns, keySuffix);
  const splits: number[] = [];
  let deleteSuffixes = '';
  for (const [index, { rowGroups, rowCounts, cacheUntilMs, firstGroup, deletes }] of objects.entries()) {
    for (const [at, rowGroup] of rowGroups.entries()) {
      const suffix = deletes[at] ? deletesSuffix(deletes[at]) : '';
      deleteSuffixes += suffix;
      splits.push(
        index,
        rowGroup,
        rowCounts[at] ?? 0,
        cacheUntilMs,
        firstGroup,
        suffix ? Buffer.byteLength(suffix) : 0,
      );
    }
  }
  return {
    fill: table.fill,
    columns: all.map((column, at) => ({
      type: column.type,
      keySuffix: keySuffix(column),
      isRowId: column.fieldId === ROW_ID_FIELD_ID,
      derivation: column.derivation,
      source: sources[at],
    })),
    keyPrefixes: objects.map((object) => prefixOf(table.scope, object)),
    splits: new Float64Array(splits),
    deleteSuffixes,
  };
}

/** Undefined unless all of its parts are kept. */
function nameOf({ input, scope, fill }: ScannedTable): string | undefined {
  const serials = input.objects.map(serialIfKept);
  const columns = serialIfKept(input.columns);
  return columns === undefined || serials.includes(undefined) ? undefined : `${scope}${fill}${columns},${serials}`;
}

/** Keeps the lists of files that recur in the engine, so that a fragment pays nothing for their length there. */
export class StoredTables {
  readonly #kept = new LRUCache<string, KeptTable>({
    maxSize: MAX_KEPT_ITEMS,
    maxEntrySize: MAX_KEPT_ITEMS,
    dispose: (table) => queueMicrotask(() => cacheAddon().releaseTable(table)),
  });

  /** The result must be used at once. */
  readonly of = (table: ScannedTable | undefined): StoredTable | KeptTable => {
    const name = table && nameOf(table);
    if (name === undefined) return toStoredTable(table);
    let kept = this.#kept.get(name);
    if (!kept) {
      const stored = toStoredTable(table);
      kept = cacheAddon().keepTable(stored);
      const size = 4 + stored.columns.length + stored.keyPrefixes.length + Math.ceil(stored.splits.length / 16);
      this.#kept.set(name, kept, { size });
    }
    return kept;
  };
}
