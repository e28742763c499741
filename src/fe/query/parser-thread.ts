/** A thread that reads long statements and lists, and keeps their garbage from the event loop. */
import { readlinkSync } from 'node:fs';
import { constants, getPriority, setPriority } from 'node:os';
import { basename } from 'node:path';
import { serialize } from 'node:v8';
import { parentPort } from 'node:worker_threads';
import { type ErrorCode, toBulkheadError } from '../../common/errors.ts';
import { packList } from '../sql/binder/long-lists.ts';
import type { ListRequest } from '../sql/long-list.ts';
import { parseScript } from '../sql/parse.ts';
import { textOf } from '../sql/sql-text.ts';

export type ParserJob = { script: string | Uint8Array; sqlMode: string } | { list: ListRequest };

/** With neither, the result cannot leave the thread. */
export interface ParserReply {
  result?: Uint8Array;
  failure?: { code: ErrorCode; message: string };
}

/** As the engine's threads are. */
const NICER_BY = 10;

function answer(job: ParserJob): ParserReply {
  let result: unknown;
  try {
    result = 'list' in job ? packList(job.list) : parseScript(textOf(job.script), job.sqlMode);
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

// On Linux this changes only the calling thread.
setPriority(Math.min(getPriority() + NICER_BY, constants.priority.PRIORITY_LOW));
// The first message gives the kernel's id for this thread.
parentPort?.postMessage(Number(basename(readlinkSync('/proc/thread-self'))));
parentPort?.on('message', (job: ParserJob) => {
  const reply = answer(job);
  parentPort?.postMessage(reply, reply.result ? [reply.result.buffer as ArrayBuffer] : []);
});
