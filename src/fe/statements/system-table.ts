import { BulkheadError } from '../../common/errors.ts';
import type { Soon } from '../../common/soon.ts';
import { simpleType } from '../../common/types.ts';
import { INFORMATION_SCHEMA } from '../catalog/table.ts';
import type { StatementContext } from './context.ts';
import { type Cell, type ResultColumn, typedColumn } from './result.ts';

/** What a query needs of a table. A table that is costly to list may skip the rest. */
export interface Demand {
  reads(column: string): boolean;
  /** Whether a row with that text in the column could be wanted. */
  admits(column: string, text: string): boolean;
}

type Rows = Iterable<Cell[]> | AsyncIterable<Cell[]>;

/** A table of information_schema, made anew for each statement that reads it. */
export interface SystemTable {
  /** A column given only by name holds strings. */
  columns: readonly (string | ResultColumn)[];
  /** Only what `context.access` may see. A cell is converted from its text to the column's type. */
  rows(context: StatementContext, demand: Demand): Soon<Rows>;
}

/** One that is a query over the system's own stored tables. */
export interface SystemView extends Pick<SystemTable, 'columns'> {
  /** It must leave out what `context.access` may not see. */
  query(context: StatementContext): string;
}

/** From a list such as `NAME SIZE:BIGINT MADE:DATETIME`. */
export function systemColumns(list: string): ResultColumn[] {
  return list
    .trim()
    .split(/\s+/)
    .map((column) => {
      const [name, kind = 'STRING'] = column.split(':') as [
        string,
        'BIGINT' | 'BOOLEAN' | 'DOUBLE' | 'DATETIME' | undefined,
      ];
      return { name, type: simpleType(kind) };
    });
}

export function columnsOf({ columns }: Pick<SystemTable, 'columns'>): ResultColumn[] {
  return columns.map(typedColumn);
}

export function systemTable({ services: { systemTables } }: StatementContext, name: string): SystemTable | SystemView {
  const table = Object.hasOwn(systemTables, name.toLowerCase()) && systemTables[name.toLowerCase()];
  if (table) return table;
  // By this number, mariadb-dump and Trino tell that a server lacks a table which they can do without.
  throw new BulkheadError('UNKNOWN_SYSTEM_TABLE', `Table '${INFORMATION_SCHEMA}.${name}' doesn't exist`);
}
