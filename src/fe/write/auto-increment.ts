/** Ids for AUTO_INCREMENT columns. Each FE takes them from the catalog a block at a time, and loses the rest when it stops. */
import { BulkheadError } from '../../common/errors.ts';
import { KeyedTurns } from '../../common/keyed-turns.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Table, TableColumn } from '../catalog/table.ts';
import type { TableFiles } from '../catalog/table-files.ts';
import { splitsOf } from '../planner/splits.ts';
import type { DataFile, RowGroup } from '../sql/table-source.ts';
import { exactRange, larger } from '../sql/typing/kinds.ts';

const BLOCK_IDS = 1000n;
/** A write that does not know its size asks for twice as many each time, up to this. */
const MAX_IDS_AHEAD = 1_000_000n;

/** From `first` up to, but not including, `end`. */
export interface IdRange {
  first: bigint;
  end: bigint;
}

/** The ids of one write. */
export interface IdSupply {
  /** At least `count` that are greater than `above`. */
  reserve(count: number, above: bigint): Promise<IdRange>;
  /** Takes back those that the write's files show it not to have used, and passes over those that it was given. */
  settle(files: readonly DataFile[]): void;
}

export const autoIncrementOf = ({ columns }: Table): TableColumn | undefined =>
  columns.find(({ autoIncrement }) => autoIncrement !== undefined);

const smaller = (left: bigint, right: bigint): bigint => -larger(-left, -right);

function greatestOf(groups: readonly RowGroup[], { fieldId }: TableColumn): bigint {
  return groups.reduce((most, { stats }) => larger(most, (stats[fieldId]?.max ?? most) as bigint), -1n);
}

export class AutoIncrements {
  readonly #catalog: Catalog;
  readonly #tableFiles: TableFiles;
  readonly #turns = new KeyedTurns();
  /** What is left of this FE's block, by table id. `first` may have passed `end`. */
  readonly #blocks = new Map<number, IdRange>();

  constructor(catalog: Catalog, tableFiles: TableFiles) {
    this.#catalog = catalog;
    this.#tableFiles = tableFiles;
    // The catalog may have lost the taking of these, and would give them to another FE too.
    catalog.onGoingBack(() => this.#blocks.clear());
  }

  /** A write that knows its `rowCount` gets consecutive ids. */
  supply(table: Table, column: TableColumn, rowCount = 0): IdSupply {
    let ahead = BigInt(rowCount);
    let last: IdRange | undefined;
    return {
      reserve: async (count, above) => {
        last = await this.#turns.take([table], undefined, () => this.#take(table, column, BigInt(count), ahead, above));
        ahead = smaller(2n * (last.end - last.first), MAX_IDS_AHEAD);
        return last;
      },
      settle: (files) => {
        const block = this.#blockOf(table);
        if (last?.end === block.first) block.first = last.first;
        const groups = files.flatMap(({ rowGroups }) => rowGroups);
        block.first = larger(block.first, greatestOf(groups, column) + 1n);
      },
    };
  }

  #blockOf({ id }: Table): IdRange {
    const block = this.#blocks.get(id) ?? { first: 0n, end: 0n };
    this.#blocks.set(id, block);
    return block;
  }

  async #take(table: Table, column: TableColumn, needed: bigint, ahead: bigint, above: bigint): Promise<IdRange> {
    const splits = splitsOf(await this.#tableFiles.snapshot(table));
    const block = this.#blockOf(table);
    // A client may have given some of the block's ids itself, through another FE.
    const within = splits.filter(({ stats }) => {
      const { min = null, max = null } = stats[column.fieldId] ?? {};
      return min === null || max === null || ((max as bigint) >= block.first && (min as bigint) < block.end);
    });
    block.first = [above + 1n, greatestOf(within.splits, column) + 1n].reduce(larger, block.first);
    const wanted = larger(needed, ahead);
    while (block.end - block.first < wanted) {
      const stored = (splits.stats(column)?.max ?? -1n) as bigint;
      const more = await this.#takeBlock(table, column, wanted + BLOCK_IDS, larger(block.first, stored + 1n));
      if (more.first !== block.end) block.first = larger(block.first, more.first);
      block.end = more.end;
    }
    // The greatest is left out, so that `end` fits the type too.
    const limit = exactRange(column.type)[1];
    const { first } = block;
    if (first + needed > limit) {
      throw new BulkheadError('OUT_OF_RANGE', `The AUTO_INCREMENT column '${column.name}' has no more ids`);
    }
    block.first = smaller(first + wanted, limit);
    return { first, end: block.first };
  }

  #takeBlock(table: Table, column: TableColumn, count: bigint, least: bigint): Promise<IdRange> {
    return this.#catalog.write([], async (tx) => {
      const row = await tx.selectFrom('tables').select('next_id').where('id', '=', table.id).executeTakeFirst();
      const first = larger(BigInt(row?.next_id ?? column.autoIncrement ?? 1), least);
      const end = first + count;
      await tx
        .updateTable('tables')
        .set({ next_id: `${end}` })
        .where('id', '=', table.id)
        .execute();
      return { first, end };
    });
  }
}
