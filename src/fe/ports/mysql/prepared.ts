import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_OPEN_CURSORS, MAX_PREPARED_STATEMENTS, MAX_SESSION_BYTES } from '../../../common/limits.ts';
import type { PayloadReader } from '../../../common/mysql/payload.ts';
import type { Constant } from '../../sql/bind-context.ts';
import type { ParameterRow } from '../../statements/load/values.ts';
import { parameterRows } from './bulk.ts';
import type { Cursor } from './cursor.ts';
import { NULL_PARAMETER, type ParameterType, readParameter, stringParameter } from './parameters.ts';

// The reply to a prepare counts them in two bytes.
const MAX_PARAMETERS = 0xffff;
const UNSIGNED_FLAG = 0x80;
const CURSOR_FLAG = 1;
const BULK_TYPES_FLAG = 0x80;
// MariaDB's drivers execute a statement under this id before they have read the reply to its prepare.
const LATEST_ID = 0xffff_ffff;
// Charged for each piece of long data, so that empty pieces are bounded too.
const PIECE_OVERHEAD_BYTES = 128;

export interface PreparedText {
  /** Its tree would take many times the memory, so only the FE's bounded cache keeps that. */
  sql: Buffer;
  /** Both are the session's at the time. As in MySQL, a later USE or SET does not change what it means. */
  database: string | undefined;
  sqlMode: string;
}

export interface BoundStatement extends PreparedText {
  id: number;
  parameters: Constant[];
  /** Clients accept the whole result in place of a cursor that they asked for. */
  opensCursor: boolean;
}

interface Prepared extends PreparedText {
  parameterCount: number;
  /** Clients send types with the first execution and when they change. */
  types: ParameterType[];
  longData: Map<number, Buffer[]>;
  longDataBytes: number;
  /** Sending long data has no reply, so its failure waits for the execution. */
  overflowed: boolean;
}

function tooMuch(what: string): BulkheadError {
  return new BulkheadError(
    'LIMIT_EXCEEDED',
    `This connection holds too many prepared statements (${what}); close some`,
  );
}

function readTypes(reader: PayloadReader, length: number): ParameterType[] {
  return Array.from({ length }, () => ({
    fieldType: reader.uint(1),
    unsigned: (reader.uint(1) & UNSIGNED_FLAG) !== 0,
  }));
}

/** One connection's prepared statements. Each method that takes a reader starts at the statement's id. */
export class PreparedStatements {
  readonly #statements = new Map<number, Prepared>();
  readonly #cursors = new Map<number, Cursor>();
  #lastId = 0;
  #latestId = LATEST_ID;
  #heldBytes = 0;

  /** If this prepare fails, what follows it must not run the one before. */
  beginPrepare(): void {
    this.#latestId = LATEST_ID;
  }

  add({ sql, database, sqlMode }: PreparedText, parameterCount: number): number {
    if (parameterCount > MAX_PARAMETERS) {
      throw new BulkheadError('LIMIT_EXCEEDED', `A prepared statement has at most ${MAX_PARAMETERS} placeholders`);
    }
    if (this.#statements.size >= MAX_PREPARED_STATEMENTS) throw tooMuch(`${MAX_PREPARED_STATEMENTS}`);
    if (this.#heldBytes + sql.length > MAX_SESSION_BYTES) throw tooMuch(`${MAX_SESSION_BYTES} bytes`);
    this.#heldBytes += sql.length;
    this.#lastId = (this.#lastId % 0x7fff_ffff) + 1;
    this.#statements.set(this.#lastId, {
      sql: Buffer.from(sql),
      database,
      sqlMode,
      parameterCount,
      types: [],
      longData: new Map(),
      longDataBytes: 0,
      overflowed: false,
    });
    this.#latestId = this.#lastId;
    return this.#lastId;
  }

  close(reader: PayloadReader): void {
    const id = this.#readId(reader);
    const prepared = this.#statements.get(id);
    if (prepared) this.#heldBytes -= prepared.sql.length + prepared.longDataBytes;
    this.#statements.delete(id);
    this.closeCursor(id);
  }

  reset(reader: PayloadReader): void {
    const id = this.#readId(reader);
    this.#dropLongData(this.#find(id));
    this.closeCursor(id);
  }

  get hasOpenCursor(): boolean {
    return this.#cursors.size > 0;
  }

  openCursor(id: number, cursor: Cursor): void {
    this.#cursors.set(id, cursor);
  }

  cursor(id: number): Cursor {
    this.#find(id);
    const cursor = this.#cursors.get(id);
    if (!cursor) throw invalid(`The statement (${id}) has no open cursor`);
    return cursor;
  }

  closeCursor(id: number): void {
    this.#cursors.get(id)?.close();
    this.#cursors.delete(id);
  }

  closeCursors(): void {
    for (const id of this.#cursors.keys()) this.closeCursor(id);
  }

  appendLongData(reader: PayloadReader): void {
    const prepared = this.#statements.get(this.#readId(reader));
    const index = reader.uint(2);
    if (!prepared) return;
    const cost = reader.remaining + PIECE_OVERHEAD_BYTES;
    prepared.overflowed ||= this.#heldBytes + cost > MAX_SESSION_BYTES;
    if (prepared.overflowed) return;
    prepared.longDataBytes += cost;
    this.#heldBytes += cost;
    const pieces = prepared.longData.get(index) ?? [];
    pieces.push(Buffer.from(reader.rest()));
    prepared.longData.set(index, pieces);
  }

  bind(reader: PayloadReader): BoundStatement {
    const id = this.#readId(reader);
    const prepared = this.#find(id);
    this.closeCursor(id);
    const { sql, database, sqlMode, parameterCount: count, longData, overflowed } = prepared;
    this.#dropLongData(prepared);
    if (overflowed) throw new BulkheadError('LIMIT_EXCEEDED', `The parameters pass ${MAX_SESSION_BYTES} bytes`);
    const opensCursor = (reader.uint(1) & CURSOR_FLAG) !== 0 && this.#cursors.size < MAX_OPEN_CURSORS;
    // An iteration count, which is always 1.
    reader.bytes(4);
    if (count === 0) return { id, sql, database, sqlMode, opensCursor, parameters: [] };
    const nulls = reader.bytes(Math.ceil(count / 8));
    if (reader.uint(1) === 1) prepared.types = readTypes(reader, count);
    if (prepared.types.length === 0) throw new BulkheadError('BAD_PACKET', 'The parameters were sent without types');
    const parameters = prepared.types.map((type, index) => {
      const pieces = longData.get(index);
      if (pieces) return stringParameter(Buffer.concat(pieces));
      return nulls.readUInt8(index >> 3) & (1 << (index & 7)) ? NULL_PARAMETER : readParameter(reader, type);
    });
    return { id, sql, database, sqlMode, opensCursor, parameters };
  }

  bindMany(reader: PayloadReader): PreparedText & { rows: Iterable<ParameterRow> } {
    const prepared = this.#find(this.#readId(reader));
    const { sql, database, sqlMode, parameterCount } = prepared;
    this.#dropLongData(prepared);
    const flags = reader.uint(2);
    if (flags & ~BULK_TYPES_FLAG) throw new BulkheadError('NOT_SUPPORTED', 'A bulk command gives only one result');
    if (flags) prepared.types = readTypes(reader, parameterCount);
    if (prepared.types.length === 0 || reader.remaining === 0) {
      throw new BulkheadError('BAD_PACKET', 'A bulk command needs parameters, and their types');
    }
    return { sql, database, sqlMode, rows: parameterRows(reader.rest(), prepared.types) };
  }

  #readId(reader: PayloadReader): number {
    const id = reader.uint(4);
    return id === LATEST_ID ? this.#latestId : id;
  }

  #find(id: number): Prepared {
    const prepared = this.#statements.get(id);
    if (!prepared) throw new BulkheadError('UNKNOWN_STATEMENT', `Unknown prepared statement handler (${id})`);
    return prepared;
  }

  #dropLongData(prepared: Prepared): void {
    this.#heldBytes -= prepared.longDataBytes;
    if (prepared.longData.size > 0) prepared.longData = new Map();
    prepared.longDataBytes = 0;
    prepared.overflowed = false;
  }
}
