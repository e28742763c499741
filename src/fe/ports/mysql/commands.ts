import { BulkheadError } from '../../../common/errors.ts';
import { type PayloadReader, PayloadWriter } from '../../../common/mysql/payload.ts';
import { Capability, Command, NULL_CELL, Status } from '../../../common/mysql/protocol.ts';
import { after, type Soon } from '../../../common/soon.ts';
import { simpleType } from '../../../common/types.ts';
import type { Parsed } from '../../query/shapes.ts';
import type { RunningStatement, Session } from '../../state/session/session.ts';
import { resetSession } from '../../state/session/sessions.ts';
import { Client, type Screen } from '../../statements/client.ts';
import { readableTable } from '../../statements/context.ts';
import { executeMany } from '../../statements/load/bulk.ts';
import type { ResultColumn, RowFormat } from '../../statements/result.ts';
import type { Services } from '../../statements/services.ts';
import { useTarget } from '../../statements/session/use.ts';
import type { PacketChannel } from './channel.ts';
import { ClientFile } from './client-file.ts';
import { Cursor } from './cursor.ts';
import type { LoginRequest } from './handshake.ts';
import { NULL_PARAMETER } from './parameters.ts';
import { type BoundStatement, PreparedStatements } from './prepared.ts';
import { columnPacket, eofPacket, okPacket } from './replies.ts';
import { textFormatFor } from './rows.ts';
import { sendResult, statusOf, writeColumns, writeHeading } from './send-result.ts';

const PLACEHOLDER = { name: '?', type: simpleType('STRING') };

const onlyOne: Screen = (script) => {
  if (script.length <= 1 && !script[0]?.parseRest) return script;
  throw new BulkheadError('SYNTAX', 'You have an error in your SQL syntax: only one statement is allowed here');
};

/** The commands of a client that has logged in. Each queues its reply or throws. */
export class Commands {
  readonly #services: Services;
  readonly #client: Client;
  readonly #channel: PacketChannel;
  readonly #session: Session;
  readonly #textFormat: RowFormat;
  readonly #sendsFiles: boolean;
  #multiStatements: boolean;
  #prepared = new PreparedStatements();

  constructor(services: Services, channel: PacketChannel, session: Session, login: LoginRequest) {
    this.#services = services;
    this.#client = new Client(services, session);
    this.#channel = channel;
    this.#session = session;
    session.countsMatchedRows = (login.capabilities & Capability.FOUND_ROWS) !== 0;
    this.#multiStatements = (login.capabilities & Capability.MULTI_STATEMENTS) !== 0;
    this.#sendsFiles = (login.capabilities & Capability.LOCAL_FILES) !== 0;
    this.#textFormat = textFormatFor(login.clientName);
  }

  run(command: number, reader: PayloadReader): Soon<void> {
    switch (command) {
      case Command.QUERY:
        return this.#query(reader.rest());
      case Command.STMT_PREPARE:
        return this.#prepare(reader.rest());
      case Command.STMT_EXECUTE:
        return this.#execute(reader);
      case Command.STMT_BULK_EXECUTE:
        return this.#executeMany(reader);
      case Command.STMT_FETCH:
        return this.#fetch(reader.uint(4), reader.uint(4));
      case Command.STMT_SEND_LONG_DATA:
        return this.#prepared.appendLongData(reader);
      case Command.STMT_CLOSE:
        return this.#prepared.close(reader);
      case Command.STMT_RESET:
        this.#prepared.reset(reader);
        return this.#ok();
      case Command.INIT_DB:
        return this.use(reader.rest().toString()).then(() => this.#ok());
      case Command.FIELD_LIST:
        return this.#listFields(reader.terminatedBytes().toString());
      case Command.PING:
        return this.#ok();
      case Command.SET_OPTION:
        this.#multiStatements = reader.uint(2) === 0;
        return this.#channel.write(eofPacket(statusOf(this.#session)));
      case Command.RESET_CONNECTION:
        this.#prepared.closeCursors();
        this.#prepared = new PreparedStatements();
        resetSession(this.#session);
        return this.#ok();
      case Command.STATISTICS: {
        const threads = this.#services.sessions.all().length;
        return this.#channel.write(Buffer.from(`Uptime: ${Math.floor(process.uptime())}  Threads: ${threads}`));
      }
      default:
        throw new BulkheadError('UNKNOWN_COMMAND', `Unknown command ${command}`);
    }
  }

  use(target: string): Promise<void> {
    return this.#client.runAsStatement({ sql: `USE ${target}` }, async (context) => useTarget(context, target));
  }

  get hasOpenCursor(): boolean {
    return this.#prepared.hasOpenCursor;
  }

  #ok(): void {
    this.#channel.write(okPacket(statusOf(this.#session)));
  }

  get #sqlMode(): string {
    return this.#session.variables.get('sql_mode');
  }

  #query(sql: Buffer): Soon<void> {
    const screen: Screen = this.#multiStatements ? (script) => script : onlyOne;
    const running = this.#client.runScript(sql, screen, (parsed, moreResults) => {
      const run = (): Promise<void> =>
        this.#client.execute(parsed, [], (result, context) =>
          sendResult(this.#channel, result, context, { format: this.#textFormat, moreResults }),
        );
      const sending = parsed.statement.kind === 'load data' && this.#sendsFiles ? this.#withClientFile(run) : run();
      if (!moreResults) return sending;
      return sending.then(() => this.#channel.flush(this.#session.variables.get('net_write_timeout') * 1000));
    });
    return after(running, (hasStatements) => (hasStatements ? undefined : this.#ok()));
  }

  async #withClientFile(run: () => Promise<void>): Promise<void> {
    const file = new ClientFile(this.#channel);
    this.#session.clientFile = file.named;
    try {
      await run();
    } finally {
      this.#session.clientFile = undefined;
      await file.finish();
    }
  }

  #parseOne(sql: Buffer, sqlMode: string): Soon<Parsed> {
    return after(this.#client.readPrepared(sql, sqlMode, onlyOne), ([parsed]) => {
      if (!parsed) throw new BulkheadError('SYNTAX', 'Query was empty');
      return parsed;
    });
  }

  async #prepare(sql: Buffer): Promise<void> {
    this.#prepared.beginPrepare();
    const parsed = await this.#parseOne(sql, this.#sqlMode);
    const count = parsed.parameterCount;
    const columns = await this.#client.describe(parsed, Array(count).fill(NULL_PARAMETER));
    const id = this.#prepared.add({ sql, database: this.#session.database, sqlMode: this.#sqlMode }, count);
    const status = statusOf(this.#session);
    const counts = new PayloadWriter().uint(1, 0).uint(4, id).uint(2, columns.length).uint(2, count);
    // Padding, and no warnings.
    this.#channel.write(counts.uint(3, 0).finish());
    if (count > 0) writeColumns(this.#channel, Array(count).fill(PLACEHOLDER), status);
    if (columns.length > 0) writeColumns(this.#channel, columns, status);
  }

  #execute(reader: PayloadReader): Soon<void> {
    const execution = this.#prepared.bind(reader);
    return after(this.#parseOne(execution.sql, execution.sqlMode), (parsed) => this.#executeParsed(parsed, execution));
  }

  #executeParsed(parsed: Parsed, execution: BoundStatement): Promise<void> {
    const { database, parameters } = execution;
    const run = (): Promise<void> =>
      execution.opensCursor && parsed.statement.kind === 'select'
        ? this.#openCursor(parsed, execution)
        : this.#client.execute(parsed, parameters, (result, context) =>
            sendResult(this.#channel, result, context, { format: 'MYSQL_BINARY', moreResults: false }),
          );
    return parsed.statement.kind === 'use' ? run() : this.#inDatabase(database, run);
  }

  async #executeMany(reader: PayloadReader): Promise<void> {
    const { sql, database, sqlMode, rows } = this.#prepared.bindMany(reader);
    const parsed = await this.#parseOne(sql, sqlMode);
    const affectedRows = await this.#inDatabase(database, () => executeMany(this.#client, parsed, rows));
    this.#channel.write(okPacket(statusOf(this.#session), affectedRows));
  }

  #inDatabase<T>(database: string | undefined, run: () => Promise<T>): Promise<T> {
    const session = this.#session;
    const current = session.database;
    if (database === current) return run();
    session.database = database;
    return run().finally(() => {
      session.database = current;
    });
  }

  /** The statement goes on running after the reply, beside the session's later ones. */
  async #openCursor(parsed: Parsed, { id, parameters }: BoundStatement): Promise<void> {
    const session = this.#session;
    const cursor = new Cursor(session.variables.get('net_write_timeout') * 1000);
    let columns: readonly ResultColumn[] = [];
    const running = this.#client.execute(parsed, parameters, async (result, { signal }) => {
      if (result.kind === 'ok') return;
      columns = result.columns;
      await cursor.fill(result, signal, (session.running as RunningStatement).cancel);
    });
    running.then(
      () => cursor.end(),
      (error: unknown) => cursor.end(error),
    );
    await cursor.hasRow();
    if (session.running) session.cursors.add(session.running);
    session.running = undefined;
    this.#prepared.openCursor(id, cursor);
    writeHeading(this.#channel, columns, statusOf(session) | Status.CURSOR_EXISTS);
    cursor.awaitFetch();
  }

  async #fetch(id: number, count: number): Promise<void> {
    const cursor = this.#prepared.cursor(id);
    let hasMore = false;
    try {
      hasMore = await cursor.fetch(count, this.#channel);
    } finally {
      if (hasMore) cursor.awaitFetch();
      else this.#prepared.closeCursor(id);
    }
    this.#channel.write(eofPacket(statusOf(this.#session) | (hasMore ? Status.CURSOR_EXISTS : Status.LAST_ROW_SENT)));
  }

  /** Command-line clients ask this of each table, to complete names. */
  #listFields(name: string): Promise<void> {
    return this.#client.runAsStatement({ sql: `SHOW COLUMNS FROM ${name}` }, async (context) => {
      const noDefault = Buffer.of(NULL_CELL);
      const { database, columns } = readableTable(context, { name });
      for (const column of columns) {
        const origin = { database, table: name, alias: name, column: column.name };
        this.#channel.write(
          Buffer.concat([columnPacket({ ...column, origin, maxLength: column.maxBytes }), noDefault]),
        );
      }
      this.#channel.write(eofPacket(statusOf(this.#session)));
    });
  }
}
