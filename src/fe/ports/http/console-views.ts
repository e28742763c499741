/** Runs the statements that the console repeats. */
import { VIEWS, type ViewName, type ViewReply } from '../../../common/console-api.ts';
import { CONSOLE_VIEW } from '../../../common/limits.ts';
import { inTurns } from '../../../common/take-turns.ts';
import type { Parsed, Statement } from '../../query/shapes.ts';
import { parseScript } from '../../sql/parse.ts';
import type { Client } from '../../statements/client.ts';
import type { StatementContext } from '../../statements/context.ts';
import { handlerOf } from '../../statements/families.ts';
import type { Cell, StatementResult } from '../../statements/result.ts';
import { columnsOf, type SystemTable, systemTable } from '../../statements/system-table.ts';
import type { ConsoleLogin } from './console-logins.ts';
import { failureOf } from './failure.ts';
import { readTable } from './result-table.ts';

type Listing = StatementResult & { kind: 'rows' };

/** A system table is read without the planner, which would send a long one to a BE, through a workload group's queue. */
async function list(sql: string, context: StatementContext): Promise<Listing> {
  const [, tableName] = sql.split('FROM information_schema.');
  if (tableName) {
    const table = systemTable(context, tableName) as SystemTable;
    const rows: Cell[][] = [];
    for await (const row of inTurns(await table.rows(context, { reads: () => true, admits: () => true })))
      rows.push(row);
    return { kind: 'rows', columns: columnsOf(table), rows };
  }
  const { statement } = parseScript<Statement>(sql)[0] as Parsed;
  return (await handlerOf(statement).run(statement, context)) as Listing;
}

/** It is audited the first time that a login runs it, and again once its outcome has changed. */
export async function readView(client: Client, { audited }: ConsoleLogin, name: ViewName): Promise<ViewReply> {
  const sql = VIEWS[name];
  const isRepeat = audited.has(name);
  const reply = await client
    .runAsStatement({ sql, isRepeat }, async (context) => {
      const listing = await list(sql, context);
      context.activity.returnedRows = listing.rows.length;
      return readTable(listing, { ...CONSOLE_VIEW });
    })
    .catch((error: unknown) => ({ failure: failureOf(error) }));
  const outcome = 'failure' in reply ? reply.failure.code : 'OK';
  if (!isRepeat) audited.set(name, outcome);
  else if (audited.get(name) !== outcome) audited.delete(name);
  return reply;
}
