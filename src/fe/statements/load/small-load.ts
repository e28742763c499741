/** A Stream Load whose body is small enough to come whole to the FE, and to share a commit with others. */
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import type { LiveBackend } from '../../../common/cluster-view.ts';
import { MAX_SMALL_WRITE_BYTES } from '../../../common/limits.ts';
import { originOf } from '../../../common/row-origin.ts';
import { ExternalFilesService } from '../../../generated/load.ts';
import type { TextFormat } from '../../../generated/table.ts';
import { LabelTakenError, labelHolders, type NewJob } from '../../catalog/load-jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { tooManyBadRows } from '../../jobs/load-job.ts';
import type { Options } from '../../query/external/options.ts';
import { textFiles, textSource } from '../../query/external/text-source.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { callSignal } from '../../state/cluster/call-signal.ts';
import type { Execution } from '../../state/session/execution.ts';
import { VARIABLES } from '../../state/session/variable-table.ts';
import type { LoadSettings } from '../../write/file-load.ts';
import type { Outcome, Shape } from '../../write/group/writer.ts';
import type { RowsToWrite } from '../../write/write-rows.ts';
import type { StatementContext } from '../context.ts';

export const BODY = 'the request body';

/** Loads that differ only in these are read alike. */
const OWN_HEADERS = /^(label|comment|max_filter_ratio|timeout|group_commit|enable_merge_commit|merge_commit_\w+)$/;

/** Doris's header and StarRocks's, as a value of the variable. */
export function readGroupCommit(options: Options): LoadSettings['hints'] {
  // No load waits out an interval or is answered before its commit, and one thread writes a group.
  options.flag('merge_commit_async');
  options.count('merge_commit_interval_ms');
  options.count('merge_commit_parallel');
  const hints: LoadSettings['hints'] = [];
  const merge = 'enable_merge_commit';
  if (options.has(merge)) hints.push(['group_commit', options.flag(merge) ? 'sync_mode' : 'off_mode']);
  if (options.has('group_commit')) hints.push(['group_commit', options.value('group_commit', VARIABLES.group_commit)]);
  return hints;
}

/** What a load's headers say of its body. */
export interface BodyReading {
  table: Table;
  /** All have been read. */
  options: Options;
  /** Whether they hold expressions, which may ask who runs them. */
  computes: boolean;
  formatFor(execution: Execution): TextFormat;
  rowsOf(source: TableSource, execution: Execution): RowsToWrite;
}

function shapeOf({ options, computes, formatFor, rowsOf }: BodyReading, body: Buffer, own: Execution): Shape<Buffer> {
  const { account, clientHost } = own.session;
  const alike = [options.read.filter(([name]) => !OWN_HEADERS.test(name)), computes && [account.id, clientHost]];
  return {
    // What is not text is compressed, and might keep others waiting for any time.
    key: isUtf8(body) ? JSON.stringify(alike) : randomUUID(),
    operation: 'LOAD',
    rowsOf(bodies, execution) {
      const text = formatFor(execution);
      const files = textFiles(
        bodies.map(({ length }) => ({ key: '', version: '', sizeBytes: length })),
        text,
      );
      const source = textSource(BODY, { contents: Buffer.concat(bodies), text }, files, 'with origin and defect');
      return { ...rowsOf(source, execution), partStarts: bodies.map((_, index) => Number(originOf(index, 0))) };
    },
  };
}

/** Undefined unless the body soon turns out to be small. The BE then keeps what it has read. */
export async function fetchSmallBody(
  { backend, uploadId }: { backend: LiveBackend; uploadId: string },
  job: NewJob,
  { services, signal }: StatementContext,
): Promise<Buffer | undefined> {
  // It may be large, and should not be sent for nothing.
  const [holder] = await services.catalog.read((tx) => labelHolders(tx, [job]));
  if (holder) throw new LabelTakenError(holder);
  const call = callSignal(backend, signal);
  try {
    const request = { uploadId, maxBytes: MAX_SMALL_WRITE_BYTES };
    const { data } = await services.rpc.call(backend.address, ExternalFilesService.readSmallBody, request, call);
    return data.length > 0 ? data : undefined;
  } finally {
    call.release();
  }
}

/** False if `readBody` gives nothing, and the load has yet to be run. */
export async function loadIfSmall(
  reading: BodyReading,
  readBody: () => Promise<Buffer | undefined>,
  { job, outcome }: { job: NewJob; outcome: Outcome },
  context: StatementContext,
): Promise<boolean> {
  const { admission, groupCommit } = context.services;
  let body: Buffer | undefined;
  try {
    await admission.takeSlot(context);
    body = await readBody();
  } catch (error) {
    await groupCommit.recordFailure(job, error, outcome);
    throw error;
  }
  if (!body) return false;
  const write = { table: reading.table, shape: shapeOf(reading, body, context), text: body, bytes: body.length, job };
  const { maxFilterRatio } = job.description;
  await groupCommit.write({ ...write, refusal: (counts) => tooManyBadRows(counts, maxFilterRatio) }, context, outcome);
  return true;
}
