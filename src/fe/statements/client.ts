import { BulkheadError } from '../../common/errors.ts';
import { after, type Soon } from '../../common/soon.ts';
import type { Parsed, Statement } from '../query/shapes.ts';
import type { Constant } from '../sql/bind-context.ts';
import { textOf } from '../sql/sql-text.ts';
import type { StatementRequest } from '../state/executions.ts';
import type { Session } from '../state/session/session.ts';
import { requireOwn, requireWritable, type StatementContext } from './context.ts';
import { handlerOf } from './families.ts';
import type { ResultColumn, StatementResult } from './result.ts';
import type { Services } from './services.ts';
import { runInTransaction } from './transactions/enclose.ts';

/** A longer text is parsed on a thread. No plan is kept for it. */
const LONG_SQL_LENGTH = 16 * 1024;

/** Sees the statements that have been read so far, and may refuse or replace them. */
export type Screen = (script: Parsed[]) => Parsed[];

type RunParsed = (parsed: Parsed, hasMore: boolean) => Promise<void>;

/** The one path from a session's text to its results, whichever port it came by. */
export class Client {
  readonly session: Session;
  readonly #services: Services;

  constructor(services: Services, session: Session) {
    this.session = session;
    this.#services = services;
  }

  /** Gives each statement to `run`, until one fails. False if the text has none. */
  runScript(text: string | Buffer, screen: Screen, run: RunParsed): Soon<boolean> {
    return after(this.readScript(text, this.session.variables.get('sql_mode'), screen), (script) => {
      const only = script.length === 1 ? script[0] : undefined;
      return only && !only.parseRest ? run(only, false).then(() => true) : this.#runEach(script, screen, run);
    });
  }

  async #runEach(first: Parsed[], screen: Screen, run: RunParsed): Promise<boolean> {
    let script = first;
    for (let index = 0; index < script.length; index++) {
      const parsed = script[index] as Parsed;
      const { parseRest } = parsed;
      const hasMore = index < script.length - 1 || parseRest !== undefined;
      await run(parsed, hasMore);
      // Statements that never wait would otherwise keep every other client out until the script ends.
      if (hasMore) await this.takeTurn();
      if (!parseRest) continue;
      const parse = (): Parsed[] => {
        script.push(...parseRest(this.session.variables.get('sql_mode')));
        return screen(script);
      };
      script = await this.#parseAudited(() => `${parsed.text}; ...`, parse);
    }
    return script.length > 0;
  }

  takeTurn(): Promise<void> | undefined {
    return this.#services.admission.turnOf(this.session);
  }

  /** The result may be shared, so it must not be changed. */
  readScript(text: string | Buffer, sqlMode: string, screen: Screen): Soon<Parsed[]> {
    const { shapes, parsers } = this.#services;
    const parse = (): Soon<Parsed[]> =>
      text.length > LONG_SQL_LENGTH
        ? parsers.parse<Statement>(text, sqlMode).then(screen)
        : screen(shapes.parse(textOf(text), sqlMode));
    return this.#parseAudited(() => text.toString(), parse);
  }

  /** The same, for a text that comes again as the same object. */
  readPrepared(text: Buffer, sqlMode: string, screen: Screen): Soon<Parsed[]> {
    if (text.length > LONG_SQL_LENGTH) return this.readScript(text, sqlMode, screen);
    return this.#parseAudited(
      () => text.toString(),
      () => screen(this.#services.shapes.parsePrepared(text, sqlMode)),
    );
  }

  execute<T>(
    { statement, text, hints, parameterCount, terms, literals, needsOwnCatalog }: Parsed,
    parameters: readonly Constant[],
    deliver: (result: StatementResult, context: StatementContext) => Promise<T>,
  ): Promise<T> {
    const handler = handlerOf(statement);
    const { writesRows = false, changesSchema = false } = handler;
    const isSelect = statement.kind === 'select' || statement.kind === 'sleep';
    const request = { sql: text, hints, parameters, literals, terms, writesRows, isSelect };
    return this.runAsStatement(request, (context) => {
      if (parameters.length !== parameterCount) {
        const problem = 'only a prepared statement can have a ?';
        throw new BulkheadError('SYNTAX', `You have an error in your SQL syntax: ${problem}`);
      }
      if (needsOwnCatalog) requireOwn(this.session.database);
      if (writesRows || changesSchema) requireWritable(context);
      return after(
        runInTransaction(handler, () => handler.run(statement, context), context),
        (result) => {
          if (result.kind === 'rows') context.activity.returnedRows = result.rows.length;
          return deliver(result, context);
        },
      );
    });
  }

  /** Empty when the columns are known only once it runs. Clients take the execution's columns in any case. */
  async describe(
    { statement, text, hints, terms, literals }: Parsed,
    parameters: readonly Constant[],
  ): Promise<readonly ResultColumn[]> {
    const { describe } = handlerOf(statement);
    if (!describe) return [];
    return this.runAsStatement({ sql: text, hints, parameters, literals, terms, isPrepare: true }, (context) =>
      // The NULLs that stand in for the parameters are not valid everywhere that a value is, as after LIMIT.
      describe(statement, context).catch((error: unknown) => (parameters.length > 0 ? [] : Promise.reject(error))),
    );
  }

  /** Runs `work`, which includes delivering its result, as the session's current statement. */
  runAsStatement<T>(request: StatementRequest, work: (context: StatementContext) => Soon<T>): Promise<T> {
    return this.#services.executions.run(this.session, request, (execution) =>
      work(Object.assign(execution, { services: this.#services })),
    );
  }

  /** Text that does not parse is still a statement that failed, to be counted and audited with the others. */
  #parseAudited(shown: () => string, parse: () => Soon<Parsed[]>): Soon<Parsed[]> {
    const fail = (error: unknown): Promise<never> =>
      this.#services.executions.run(this.session, { sql: shown() }, () => Promise.reject(error));
    try {
      const script = parse();
      return Array.isArray(script) ? script : script.catch(fail);
    } catch (error) {
      return fail(error);
    }
  }
}
