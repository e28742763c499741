import type { ScriptReply, ScriptRequest, StatementReply } from '../../../common/console-api.ts';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { CONSOLE_RESULT, MAX_CONSOLE_STATEMENTS } from '../../../common/limits.ts';
import type { Parsed } from '../../query/shapes.ts';
import { parseScript } from '../../sql/parse.ts';
import { auditRecord } from '../../state/audit/record.ts';
import type { RunningStatement, Session } from '../../state/session/session.ts';
import type { Client, Screen } from '../../statements/client.ts';
import type { StatementResult } from '../../statements/result.ts';
import { failureOf } from './failure.ts';
import { type Allowance, readTable } from './result-table.ts';

/** Enough to tell the statements of a script apart. */
const SHOWN_SQL_LENGTH = 200;

const UNFINISHED = 'The open transaction was rolled back, since each run is a session of its own';

const isUnfinished = ({ transaction }: Session): boolean => Boolean(transaction?.isExplicit || transaction?.hasWritten);

function screen(script: Parsed[], mode: ScriptRequest['mode'], sqlMode: string): Parsed[] {
  if (script.length > MAX_CONSOLE_STATEMENTS) {
    const limit = `The console runs up to ${MAX_CONSOLE_STATEMENTS} statements at a time`;
    throw new BulkheadError('LIMIT_EXCEEDED', `${limit}; use a MySQL client for more`);
  }
  if (mode !== 'profile') return script;
  const [query, ...others] = script;
  if (query?.statement.kind === 'select' && others.length === 0)
    return parseScript(`EXPLAIN ANALYZE ${query.text}`, sqlMode);
  throw invalid('Only one SELECT can be profiled. Select its text if there are other statements');
}

/** So that the BEs make no more rows than it takes to know that there are too many. A query's own LIMIT wins. */
function withRowLimit(parsed: Parsed, { variables }: Session): Parsed {
  if (parsed.statement.kind !== 'select') return parsed;
  const limit = Math.min(variables.get('sql_select_limit'), CONSOLE_RESULT.rows + 1);
  return { ...parsed, hints: [['sql_select_limit', String(limit)], ...parsed.hints] };
}

async function describe(result: StatementResult, session: Session, allowance: Allowance): Promise<StatementReply> {
  const outcome =
    result.kind === 'ok'
      ? { affectedRows: result.affectedRows, info: result.info }
      : { table: await readTable(result, allowance) };
  const { sql, ...figures } = auditRecord(session, session.running as RunningStatement, undefined);
  return { sql: sql.slice(0, SHOWN_SQL_LENGTH), ...outcome, figures };
}

/** Stops at the first statement that fails, or once `gone` says that nobody waits for the reply. */
export async function runBox(client: Client, request: ScriptRequest, gone: AbortSignal): Promise<ScriptReply> {
  const { session } = client;
  gone.addEventListener('abort', () => session.running?.cancel(gone.reason));
  const allowance = { ...CONSOLE_RESULT };
  const results: StatementReply[] = [];
  const accept: Screen = (script) => screen(script, request.mode, session.variables.get('sql_mode'));
  const deliver = (result: StatementResult): Promise<StatementReply> => describe(result, session, allowance);
  try {
    await client.runScript(request.sql, accept, async (parsed) => {
      gone.throwIfAborted();
      results.push(await client.execute(withRowLimit(parsed, session), [], deliver));
    });
    if (isUnfinished(session)) throw invalid(`${UNFINISHED}: run BEGIN, the statements and COMMIT together`);
    return { results };
  } catch (error) {
    const failure = failureOf(error);
    if (isUnfinished(session) && !failure.message.startsWith(UNFINISHED)) failure.message += `. ${UNFINISHED}`;
    return { results, failure };
  }
}
