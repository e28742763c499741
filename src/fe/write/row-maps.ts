import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { BulkheadError } from '../../common/errors.ts';
import { ROW_POSITION_BITS } from '../../common/row-ids.ts';
import { inTurns } from '../../common/take-turns.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { Deletion } from '../catalog/change.ts';
import { type MoveTarget, rowMapKey } from '../catalog/moves.ts';
import { RowSet } from '../sql/row-set.ts';

/** The writers that a compaction overtook all come for its maps within moments. */
const KEPT = { maxSize: 64 * 1024 * 1024, ttl: 30_000, ttlAutopurge: true };
const ID_BYTES = 4;
const POSITION_MASK = 2 ** ROW_POSITION_BITS - 1;

/** Rows of the files that a compaction read, by the number of their row group. */
export type OldRows = Map<number, RowSet | 'all'>;

/** A byte for each row up to the last that is wanted, which is far quicker to test than a RowSet. */
function marksOf(rows: RowSet): Uint8Array {
  const positions = rows.positions();
  const marks = new Uint8Array((positions.at(-1) ?? 0) + 1);
  for (const position of positions) marks[position] = 1;
  return marks;
}

function positionsOf(ids: Uint32Array, marks: readonly (Uint8Array | 'all' | undefined)[]): number[] {
  const positions: number[] = [];
  for (let position = 0; position < ids.length; position++) {
    const id = ids[position] as number;
    const wanted = marks[id >>> ROW_POSITION_BITS];
    if (wanted === 'all' || wanted?.[id & POSITION_MASK] === 1) positions.push(position);
  }
  return positions;
}

/** Finds where a compaction put rows. A map holds the old id of each row of a new file, as load.proto describes it. */
export class RowMaps {
  readonly #openStore: () => Pick<ObjectStore, 'read'>;
  readonly #maps = new LRUCache<string, Uint32Array>({ ...KEPT, sizeCalculation: (ids) => ids.byteLength + 1 });
  #store: Pick<ObjectStore, 'read'> | undefined;

  /** An S3 store starts a thread, which only a race makes necessary. */
  constructor(openStore: () => Pick<ObjectStore, 'read'>) {
    this.#openStore = openStore;
  }

  /** Rows that the compaction left out, since they had been deleted, are not found. */
  async find(rows: OldRows, targets: readonly MoveTarget[], signal?: AbortSignal): Promise<Deletion[]> {
    const marks: (Uint8Array | 'all' | undefined)[] = [];
    for await (const [group, set] of inTurns(rows)) marks[group] = set === 'all' ? set : marksOf(set);
    const found: Deletion[] = [];
    for (const target of targets) {
      const ids = await this.#mapOf(target, signal);
      const rowGroups: Record<number, RowSet> = {};
      let first = 0;
      for await (const [rowGroup, { rowCount }] of inTurns(target.rowGroups.entries())) {
        const positions = positionsOf(ids.subarray(first, first + rowCount), marks);
        if (positions.length > 0) rowGroups[rowGroup] = RowSet.of(positions);
        first += rowCount;
      }
      if (Object.keys(rowGroups).length > 0)
        found.push({ key: target.key, partitionId: target.partitionId, rowGroups });
    }
    return found;
  }

  async #mapOf({ key, rowGroups }: MoveTarget, signal?: AbortSignal): Promise<Uint32Array> {
    const known = this.#maps.get(key);
    if (known) return known;
    const length = ID_BYTES * rowGroups.reduce((rows, { rowCount }) => rows + rowCount, 0);
    this.#store ??= this.#openStore();
    const bytes = await this.#store.read(rowMapKey(key), { offset: 0, length: length + ID_BYTES }, { signal });
    const body = bytes.subarray(0, length);
    if (crc32(body) !== bytes.readUInt32LE(length)) {
      throw new BulkheadError('BAD_DATA', `${rowMapKey(key)} does not match its checksum`);
    }
    const ids = new Uint32Array(new Uint8Array(body).buffer);
    this.#maps.set(key, ids);
    return ids;
  }
}
