import type { Soon } from '../../common/soon.ts';
import { simpleType } from '../../common/types.ts';
import type { Rows } from '../../generated/fragment.ts';
import type { Relay } from '../query/run-plan.ts';
import type { Output } from '../sql/relation.ts';

export type ResultColumn = Output;

/** A value as the text protocol shows it, such as '2024-05-01' or '12.50'. */
export type Cell = string | number | bigint | Buffer | null;

export type RowFormat = 'MYSQL_TEXT' | 'MYSQL_PADDED_TEXT' | 'MYSQL_BINARY';

export type StatementResult =
  | { kind: 'ok'; affectedRows?: number; insertId?: bigint; info?: string }
  /** A small result made on the FE. */
  | { kind: 'rows'; columns: readonly ResultColumn[]; rows: readonly (readonly Cell[])[] }
  /**
   * Packets encoded by a BE. `read` is called once, and goes at the pace of `take`. Nothing reaches the client before the
   * first batch arrives, and the statement's signal stays in force until the last. After a few batches, `relay` gets the rest.
   */
  | {
      kind: 'packets';
      columns: readonly ResultColumn[];
      read(format: RowFormat, firstSequenceId: number, take: (rows: Rows) => Soon<void>, relay?: Relay): Promise<void>;
    };

export const OK: StatementResult = { kind: 'ok' };

/** A column given only by name holds strings. */
export function typedColumn(column: string | ResultColumn): ResultColumn {
  return typeof column === 'string' ? { name: column, type: simpleType('STRING') } : column;
}

/** The result of a SHOW statement. */
export function listing(
  columns: readonly (string | ResultColumn)[],
  rows: readonly (readonly Cell[])[],
): StatementResult {
  return { kind: 'rows', columns: columns.map(typedColumn), rows };
}

export function integerColumn(name: string): ResultColumn {
  return { name, type: simpleType('BIGINT') };
}
