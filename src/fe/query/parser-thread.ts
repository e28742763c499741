/** A thread that reads long statements and lists, and keeps their garbage from the event loop. */

import { serialize } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { type ErrorCode, toBulkheadError } from '../../common/errors.ts';
import { release } from '../../common/release.ts';
import { lowerPriority } from '../../common/thread-priority.ts';
import { packList } from '../sql/binder/long-lists.ts';
import { describePlain, type PlainPiece } from '../sql/constant-rows.ts';
import type { ListRequest } from '../sql/long-list.ts';
import { type ParsedStatement, parseScript } from '../sql/parse.ts';
import { textOf } from '../sql/sql-text.ts';

export type ParserJob = { script: string | Uint8Array; sqlMode: string } | { list: ListRequest };

/** With neither, the result cannot leave the thread. */
export interface ParserReply {
  result?: Uint8Array;
  failure?: { code: ErrorCode; message: string };
}

/** More than any listing or log shows of a statement. */
const KEPT_TEXT_LENGTH = 32 * 1024;

type Insert = { kind: string; rows?: unknown[] };

function asBytesIfPlain(piece: unknown): unknown {
  const plain = typeof piece === 'string' && describePlain(piece);
  return plain ? ({ ...plain, bytes: Buffer.from(piece) } satisfies PlainPiece) : piece;
}

/** As strings, a long INSERT's rows would fill the event loop's heap, twice. */
function withRowsAsBytes(parsed: ParsedStatement<Insert>): ParsedStatement<Insert> {
  const { statement, text, parameterCount } = parsed;
  if (statement.kind !== 'insert' || !statement.rows || parameterCount > 0) return parsed;
  return {
    ...parsed,
    statement: { ...statement, rows: statement.rows.map(asBytesIfPlain) },
    text: text.slice(0, KEPT_TEXT_LENGTH),
  };
}

function answer(job: ParserJob): ParserReply {
  let result: unknown;
  try {
    result =
      'list' in job ? packList(job.list) : parseScript<Insert>(textOf(job.script), job.sqlMode).map(withRowsAsBytes);
  } catch (error) {
    const { code, message } = toBulkheadError(error);
    return { failure: { code, message } };
  }
  try {
    return { result: serialize(result) };
  } catch {
    // The tree is too deep, or the rest of its script waits for a SET sql_mode.
    return {};
  }
}

lowerPriority(workerData);
parentPort?.on('message', (job: ParserJob) => {
  const reply = answer(job);
  if ('script' in job && typeof job.script !== 'string') release([job.script]);
  parentPort?.postMessage(reply, reply.result ? [reply.result.buffer as ArrayBuffer] : []);
});
