/** Runs a script for the console, and accounts for each of its statements. */
import type { Cells, ScriptEnd, StatementReply } from '../../../common/console-api.ts';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_CONSOLE_STATEMENTS } from '../../../common/limits.ts';
import type { Parsed } from '../../query/shapes.ts';
import { parseScript } from '../../sql/parse.ts';
import { splitScript } from '../../sql/split-script.ts';
import { auditRecord } from '../../state/audit/record.ts';
import type { RunningStatement, Session } from '../../state/session/session.ts';
import type { Transaction } from '../../state/session/transaction.ts';
import type { Client } from '../../statements/client.ts';
import type { StatementContext } from '../../statements/context.ts';
import { handlerOf } from '../../statements/families.ts';
import type { StatementResult } from '../../statements/result.ts';
import { figuresOf } from './console-figures.ts';
import { failureOf } from './failure.ts';
import { type Allowance, readTable } from './result-table.ts';

/** Where a script's results go. */
export interface Audience {
  /** Aborted when it wants no more. */
  signal: AbortSignal;
  /** For the next result. */
  allowance(): Allowance;
  add(result: StatementReply): void;
  /** For the rows of a long result, before the result itself. */
  addRows?(rows: Cells[]): void;
  /** Resolves once it has room for more. */
  catchUp?(signal: AbortSignal): Promise<void>;
}

const UNFINISHED = 'The open transaction was rolled back, since each run is a session of its own';

const isUnfinished = ({ transaction }: Session): boolean => Boolean(transaction?.isExplicit || transaction?.hasWritten);

/** What follows one can be read only once it has run. */
const maySetSqlMode = ({ statement, text }: Parsed): boolean => statement.kind === 'set' && /sql_mode/i.test(text);

const notOneSelect = (): BulkheadError => invalid('Only one SELECT can be profiled');

async function readStatement(client: Client, text: string, isProfile: boolean): Promise<Parsed> {
  const sqlMode = client.session.variables.get('sql_mode');
  const screen = (script: Parsed[]): Parsed[] => {
    const [parsed, ...others] = script;
    if (!parsed) throw invalid('This is no statement');
    if (others.length > 0 || parsed.parseRest) throw invalid('A /*! comment must not hold several statements');
    if (!isProfile) return script;
    if (parsed.statement.kind !== 'select') throw notOneSelect();
    return parseScript(`EXPLAIN ANALYZE ${parsed.text}`, sqlMode);
  };
  return (await client.readScript(text, sqlMode, screen))[0] as Parsed;
}

/** So that the BEs make no more rows than it takes to know that there are too many. A query's own LIMIT wins. */
function withRowLimit(parsed: Parsed, { variables }: Session, { rows }: Allowance): Parsed {
  if (parsed.statement.kind !== 'select') return parsed;
  const limit = Math.min(variables.get('sql_select_limit'), rows + 1);
  return { ...parsed, hints: [['sql_select_limit', String(limit)], ...parsed.hints] };
}

function runStatement(client: Client, parsed: Parsed, audience: Audience): Promise<StatementReply> {
  const { session } = client;
  const allowance = audience.allowance();
  const describe = async (result: StatementResult, context: StatementContext): Promise<StatementReply> => {
    const takePage = async (rows: Cells[]): Promise<void> => {
      audience.addRows?.(rows);
      await audience.catchUp?.(context.signal);
      await context.services.admission.giveWay(context);
    };
    const outcome =
      result.kind === 'ok'
        ? { affectedRows: result.affectedRows, info: result.info }
        : { table: await readTable(result, allowance, audience.addRows && takePage) };
    const record = auditRecord(session, session.running as RunningStatement);
    return { ...outcome, figures: figuresOf(record, context.access) };
  };
  return client.execute(withRowLimit(parsed, session, allowance), [], describe);
}

/** The statements whose writes a transaction holds, and which are done only if it commits. */
class HeldWrites {
  #transaction: Transaction | undefined;
  #statements: number[] = [];

  note(index: number, { statement }: Parsed, { transaction }: Session): void {
    if (transaction !== this.#transaction) [this.#transaction, this.#statements] = [transaction, []];
    if (transaction && handlerOf(statement).writesRows) this.#statements.push(index);
  }

  /** Once the script has stopped. A statement such as DROP commits them before it fails. */
  undone({ transaction }: Session): number[] {
    const wereCommitted = transaction !== this.#transaction && this.#transaction?.hasWritten;
    return wereCommitted ? [] : this.#statements;
  }
}

/** The catalog database may have committed what it never confirmed. */
function isInDoubt(error: unknown, { statement }: Parsed): boolean {
  const isUnconfirmed = error instanceof BulkheadError && error.code === 'UNAVAILABLE' && /catalog/.test(error.message);
  return isUnconfirmed && statement.kind !== 'select';
}

/** Runs nothing if a statement is mistyped, and otherwise stops at the first that fails. It never rejects. */
export async function runScript(
  client: Client,
  { sql, isProfile = false }: { sql: string; isProfile?: boolean },
  audience: Audience,
): Promise<ScriptEnd> {
  const { session } = client;
  const { signal } = audience;
  signal.addEventListener('abort', () => session.running?.cancel(signal.reason));
  const held = new HeldWrites();
  let index: number | undefined;
  let running: Parsed | undefined;
  try {
    const texts = splitScript(sql).map(({ from, to }) => sql.slice(from, to));
    if (texts.length > MAX_CONSOLE_STATEMENTS) {
      const limit = `The console runs up to ${MAX_CONSOLE_STATEMENTS} statements at a time`;
      throw new BulkheadError('LIMIT_EXCEEDED', `${limit}; use a MySQL client for more`);
    }
    if (isProfile && texts.length > 1) throw notOneSelect();
    const read = async (at: number): Promise<Parsed> => {
      await client.takeTurn();
      return readStatement(client, texts[at] as string, isProfile);
    };
    // Their trees are not kept, since the limit on terms holds for each one alone.
    for (index = 0; texts.length > 1 && index < texts.length; index++) {
      if (signal.aborted || maySetSqlMode(await read(index))) break;
    }
    for (index = 0; index < texts.length; index++) {
      await audience.catchUp?.(signal);
      const parsed = await read(index);
      signal.throwIfAborted();
      running = parsed;
      audience.add(await runStatement(client, parsed, audience));
      running = undefined;
      held.note(index, parsed, session);
    }
    index = undefined;
    if (isUnfinished(session)) throw invalid(`${UNFINISHED}: run BEGIN, the statements and COMMIT together`);
    return {};
  } catch (error) {
    const failure = failureOf(error);
    if (isUnfinished(session) && !failure.message.startsWith(UNFINISHED)) failure.message += `. ${UNFINISHED}`;
    const isUnknown = running !== undefined && !isUnfinished(session) && isInDoubt(error, running);
    return { failure, failedAt: index, undone: held.undone(session), isUnknown };
  }
}
