import type { LiveBackend } from '../../../common/cluster-view.ts';
import { forEachConcurrently } from '../../../common/concurrency.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_WARM_UP_CHUNKS } from '../../../common/limits.ts';
import { CacheService, type StoredChunk } from '../../../generated/cache.ts';
import type { TableColumn } from '../../../generated/table.ts';
import { splitsOf } from '../../planner/splits.ts';
import { tableColumn } from '../../planner/table-input.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import { callSignal } from '../../state/cluster/call-signal.ts';
import type { Shared } from '../../state/shared.ts';
import { placement, type Wish } from './assignment.ts';
import { CONCURRENT_BACKENDS } from './transfer.ts';

/** Asked-for chunks count as used twice, which protects them from scans. */
const REQUESTED_USES = 2;
/** A miss on each of these costs a round trip before the store is tried. */
const MAX_PEERS = 3;

export interface Holdings {
  /** The BEs to ask. */
  holders: readonly LiveBackend[];
  /** The group in which they got what they hold. */
  members: readonly LiveBackend[];
  /** Leaves out wishes early, so that they do not count towards the limit. */
  keep?: (wish: Wish) => boolean;
}

export interface FileSelection {
  source: TableSource;
  files: readonly DataFile[];
  /** All of them by default. */
  fieldIds?: ReadonlySet<number>;
  /** Derived columns, and STRUCTs with only some of their fields, as a BE has listed them. */
  parts?: readonly TableColumn[];
}

/** Whether a cached column may be other than the table's own of that field id. */
export const mayBePart = ({ derivation, type }: TableColumn): boolean =>
  derivation !== undefined || type?.kind === 'STRUCT';

export function columnId(column: TableColumn): string {
  return mayBePart(column) ? JSON.stringify([column.fieldId, column.type, column.derivation]) : `${column.fieldId}`;
}

type Uses = Pick<Shared, 'databases' | 'tableFiles' | 'globalVariables' | 'rpc'>;

/** The two ways to say what should be cached: what other BEs hold, and the files of tables. */
export class CacheSurvey {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** What BEs hold of files that are still in a table. Past the limit, each one's coldest chunks are left out. */
  async heldChunks(
    { holders, members, keep = () => true }: Holdings,
    signal: AbortSignal,
  ): Promise<{ wishes: Wish[]; truncated: boolean }> {
    const files = await this.#liveFiles();
    const ownerOf = placement(members);
    const wishes = new Map<string, Wish>();
    let truncated = false;
    await forEachConcurrently(holders, CONCURRENT_BACKENDS, async (holder) => {
      let allowance = MAX_WARM_UP_CHUNKS / holders.length;
      for await (const chunk of this.listChunks(holder, [], signal)) {
        const { objectKey, rowGroup, column } = chunk;
        const readWhole = files.get(objectKey);
        // A BE holds another's share only if queries read it everywhere.
        const wish = { chunk, everywhere: readWhole || ownerOf(objectKey, rowGroup) !== holder };
        if (readWhole === undefined || !keep(wish)) continue;
        const id = `${objectKey} ${rowGroup} ${column && columnId(column)}`;
        const known = wishes.get(id) ?? wish;
        if (known === wish && --allowance < 0) {
          truncated = true;
          return;
        }
        known.everywhere ||= wish.everywhere;
        known.chunk.uses = Math.max(known.chunk.uses, chunk.uses);
        if (known.chunk.peers.length < MAX_PEERS) known.chunk.peers.push(holder.address);
        wishes.set(id, known);
      }
    });
    return { wishes: [...wishes.values()], truncated };
  }

  async *listChunks(holder: LiveBackend, objectKeys: string[], signal: AbortSignal): AsyncIterable<StoredChunk> {
    const call = callSignal(holder, signal);
    try {
      for await (const { chunks } of this.#uses.rpc.stream(
        holder.address,
        CacheService.listChunks,
        { objectKeys },
        call,
      )) {
        yield* chunks;
      }
    } finally {
      call.release();
    }
  }

  /** The chunks of some files. Each is first sought where `peerGroups` would cache it. */
  chunksOfFiles(selections: readonly FileSelection[], peerGroups: readonly (readonly LiveBackend[])[]): Wish[] {
    const placements = peerGroups
      .filter((group) => group.length > 0)
      .slice(0, MAX_PEERS)
      .map(placement);
    const wishes: Wish[] = [];
    for (const { source, files, fieldIds, parts = [] } of selections) {
      const everywhere = this.#isReadWhole(source);
      const { external } = source;
      const stored = source.columns.flatMap(({ unreadable }, position) =>
        unreadable ? [] : tableColumn(source, position, false),
      );
      const columns = [
        ...stored.filter(({ fieldId }) => fieldIds?.has(fieldId) ?? true),
        ...parts.filter((part) => stored.some(({ fieldId }) => fieldId === part.fieldId)),
      ];
      for (const { key: objectKey, sizeBytes: objectBytes, rowGroups, cacheUntilMs = 0, constants } of files) {
        const bytes = Math.ceil(objectBytes / rowGroups.length / source.columns.length);
        for (const [rowGroup, { rowCount: rows }] of rowGroups.entries()) {
          // A BE lends only chunks of the cluster's own store.
          const peers = external ? [] : placements.map((ownerOf) => ownerOf(objectKey, rowGroup).address);
          const split = { objectKey, objectBytes, rowGroup, rows, bytes, cacheUntilMs, peers, uses: REQUESTED_USES };
          for (const column of rows > 0 ? columns : [])
            wishes.push({ chunk: { ...split, column, external, constants }, everywhere });
          if (wishes.length > MAX_WARM_UP_CHUNKS) {
            const limit = `${MAX_WARM_UP_CHUNKS} column chunks`;
            throw new BulkheadError('LIMIT_EXCEEDED', `One warm-up can name at most ${limit}; name fewer tables`);
          }
        }
      }
    }
    return wishes;
  }

  /** For each file that a table still has, whether that table is read whole. */
  async #liveFiles(): Promise<Map<string, boolean>> {
    const files = new Map<string, boolean>();
    for (const table of this.#uses.databases.allTables()) {
      const source = await this.#uses.tableFiles.snapshot(table);
      const readWhole = this.#isReadWhole(source);
      for (const { key } of source.files) files.set(key, readWhole);
    }
    return files;
  }

  /** Queries do not divide a table this small, so whichever BE runs one reads all of it. */
  #isReadWhole(source: TableSource): boolean {
    return splitsOf(source).rowCount < this.#uses.globalVariables.current.get('min_rows_to_distribute');
  }
}
