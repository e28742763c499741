/** Makes the rows of a system table for one query. */

import { BulkheadError } from '../../../common/errors.ts';
import { MAX_LISTED_VALUES } from '../../../common/limits.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { valuesRow, valuesSource } from '../../query/external/text-source.ts';
import { offerLocally } from '../../query/local-query.ts';
import type { Listing, TextTest } from '../../sql/bind-context.ts';
import type { Column, Relation } from '../../sql/relation.ts';
import { literal } from '../../sql/typing/literals.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import type { StatementContext } from '../context.ts';
import { columnsOf, type Demand, type SystemTable } from '../system-table.ts';

/** More than this are written as text, for the engine to parse. As constants of a plan they would hold up the event loop. */
const MAX_PLANNED_VALUES = 64;
/** More than this go to a BE, where the query is its group's like any other. */
const MAX_LOCAL_VALUES = 25_000;
const ROWS_PER_PART = 64;

type Row = (string | null)[];

function demandOf(table: SystemTable, positions: readonly number[], tests: readonly TextTest[]): Demand {
  const names = columnsOf(table).map(({ name }) => name);
  return {
    reads: (column) => positions.includes(names.indexOf(column)),
    admits: (column, text) => tests.every(({ position, passes }) => names[position] !== column || passes(text)),
  };
}

function asConstants(columns: Column[], rows: Row[]): Relation {
  const constants = (row: Row) =>
    columns.map(({ type }, index) => {
      const text = row[index] ?? null;
      return literal(type, text === null || type.kind === 'STRING' ? text : valueFromText(text, type));
    });
  return { kind: 'values', columns, rows: rows.map(constants) };
}

export function listingOf(name: string, table: SystemTable, context: StatementContext): Listing {
  // Over all of the statement's mentions.
  let valueCount = 0;
  const read: Listing['read'] = async (columns, positions, tests) => {
    const rows: Row[] = [];
    const parts: Buffer[] = [];
    let rowCount = 0;
    const saveAsText = (): void => void parts.push(Buffer.from(rows.splice(0).map(valuesRow).join()));
    const between = (): void => context.signal.throwIfAborted();
    for await (const cells of inTurns(await table.rows(context, demandOf(table, positions, tests)), between)) {
      if (!tests.every(({ position, passes }) => passes(String(cells[position])))) continue;
      rows.push(positions.map((position) => cells[position]?.toString() ?? null));
      if (++rowCount % ROWS_PER_PART === 0) saveAsText();
      valueCount += Math.max(positions.length, 1);
      if (valueCount > MAX_LISTED_VALUES) {
        const problem = `The statement reads more than ${MAX_LISTED_VALUES} values of ${name}`;
        throw new BulkheadError('LIMIT_EXCEEDED', `${problem}; ask for one database or table at a time`);
      }
    }
    if (rowCount === 0 || (parts.length === 0 && valueCount <= MAX_PLANNED_VALUES)) return asConstants(columns, rows);
    saveAsText();
    const source = valuesSource(name, columns, { parts, rowCount }, context.services.heldTexts, context);
    if (valueCount <= MAX_LOCAL_VALUES) offerLocally(source, parts);
    return { kind: 'scan', source, columns, positions: columns.map((_, index) => index) };
  };
  return { columns: columnsOf(table), read };
}
