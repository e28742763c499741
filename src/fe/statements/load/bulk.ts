/** Runs a prepared statement for each of many rows of parameters. */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SQL_LENGTH, MAX_SQL_TERMS } from '../../../common/limits.ts';
import { inTurns } from '../../../common/take-turns.ts';
import type { Parsed } from '../../query/shapes.ts';
import type { Constant } from '../../sql/bind-context.ts';
import type { Client } from '../client.ts';
import { handlerOf } from '../families.ts';
import type { InsertStatement } from './insert.ts';
import { hasOnlyConstants, type ParameterRow, repeatedRows, type WrittenRows } from './values.ts';

/** Decoded, these take some tens of megabytes. */
const MAX_PARAMETERS = 500_000;

type Run = [statement: Parsed, parameters: readonly Constant[]];

/** As few statements as keep within the limits that one written out in full would have. */
async function* joinedInserts(parsed: Parsed, written: WrittenRows, rows: Iterable<ParameterRow>): AsyncGenerator<Run> {
  const join = (batch: ParameterRow[]): Run => {
    const statement = { ...parsed.statement, rows: repeatedRows(written, batch) };
    return [{ ...parsed, statement, parameterCount: 0 }, []];
  };
  const mostConstant = Math.min(MAX_SQL_LENGTH / parsed.text.length, MAX_PARAMETERS / parsed.parameterCount);
  const mostComputed = Math.min(mostConstant, MAX_SQL_TERMS / (parsed.terms + parsed.parameterCount));
  let most = hasOnlyConstants(written) ? mostConstant : mostComputed;
  let batch: ParameterRow[] = [];
  for await (const row of inTurns(rows)) {
    // Bytes cannot be sent as text.
    if (row.some((value) => value?.type.kind === 'BINARY')) most = mostComputed;
    if (batch.length > 0 && batch.length + 1 > most) {
      yield join(batch);
      batch = [];
    }
    batch.push(row);
  }
  yield join(batch);
}

async function* runsOf(parsed: Parsed, rows: Iterable<ParameterRow>): AsyncGenerator<Run> {
  const insert = parsed.statement as InsertStatement;
  if (insert.kind === 'insert' && 'rows' in insert && !insert.overwrite) {
    return yield* joinedInserts(parsed, insert.rows, rows);
  }
  if (!handlerOf(parsed.statement).writesRows) {
    throw new BulkheadError('NOT_SUPPORTED', 'A bulk command takes only a statement that changes rows');
  }
  for await (const row of inTurns(rows)) {
    if (row.every((value) => value !== undefined)) yield [parsed, row];
    else throw new BulkheadError('NOT_SUPPORTED', 'A parameter can be DEFAULT only as a value of INSERT ... VALUES');
  }
}

/** Gives the number of rows affected. */
export async function executeMany(client: Client, parsed: Parsed, rows: Iterable<ParameterRow>): Promise<number> {
  let affectedRows = 0;
  for await (const [statement, parameters] of runsOf(parsed, rows)) {
    const result = await client.execute(statement, parameters, async (given) => given);
    if (result.kind === 'ok') affectedRows += result.affectedRows ?? 0;
  }
  return affectedRows;
}
