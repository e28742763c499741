/** The FE's part of a Stream Load: it is an INSERT ... SELECT from the request's body. */

import { randomUUID } from 'node:crypto';
import type { ComputeGroup, LiveBackend } from '../../../common/cluster-view.ts';
import { BulkheadError, invalid, toBulkheadError } from '../../../common/errors.ts';
import { MAX_SMALL_WRITE_BYTES, MAX_STREAM_LOAD_BYTES } from '../../../common/limits.ts';
import type { StreamLoadReply, StreamLoadRequest } from '../../../generated/load.ts';
import type { TextFormat } from '../../../generated/table.ts';
import type { Change } from '../../catalog/change.ts';
import { LabelTakenError } from '../../catalog/load-jobs.ts';
import { type JobRequest, LoadJob, newJob, tooManyBadRows } from '../../jobs/load-job.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { type FileFormat, readFileFormat } from '../../query/external/file-format.ts';
import { Options } from '../../query/external/options.ts';
import { parquetSource } from '../../query/external/parquet-source.ts';
import { textFiles, textSource } from '../../query/external/text-source.ts';
import type { Expression } from '../../sql/ast.ts';
import { quoteName } from '../../sql/names.ts';
import { parseExpressions, parseLoadColumns } from '../../sql/parse.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import type { TableSource } from '../../sql/table-source.ts';
import type { Account } from '../../state/access/directory.ts';
import { namedComputeGroup } from '../../state/session/compute-group.ts';
import { changeOf } from '../../write/commit.ts';
import { badRowPolicy, type LoadSettings, readLoadSettings, textFormatFor } from '../../write/file-load.ts';
import { type ColumnMapping, rowsOfFiles } from '../../write/file-rows.ts';
import { wantsGroupCommit } from '../../write/group/settings.ts';
import { noOutcome, type Outcome, storedRowsOf } from '../../write/group/writer.ts';
import { checkMergeOptions, readMergeHeaders } from '../../write/keys/load-options.ts';
import { nothingWritten, type Written } from '../../write/write-rows.ts';
import { Client } from '../client.ts';
import { requireWritable, resolveTable, type StatementContext } from '../context.ts';
import type { Services } from '../services.ts';
import { BODY, type BodyReading, fetchSmallBody, loadIfSmall, readGroupCommit } from './small-load.ts';
import { addToLoad, findLoad, isOpen, preparedUntilMs } from './two-phase.ts';

/** Doris's and StarRocks's headers for what Bulkhead lacks. Any other header may be a proxy's, and is ignored. */
const UNSUPPORTED_HEADER = /^(function_column\.(?!sequence_col$).*|sql|txn_id)$/;

function refuseUnsupported(headers: Record<string, string>): void {
  const name = Object.keys(headers).find((header) => UNSUPPORTED_HEADER.test(header));
  if (name) throw new BulkheadError('NOT_SUPPORTED', `Stream Load does not support '${name}'`);
}

function readPartitions(options: Options): PartitionNames | null {
  const [regular, temporary] = [options.text('partitions'), options.text('temporary_partitions')];
  if (regular && temporary) throw invalid("Give one of 'partitions' and 'temporary_partitions'");
  const names = (regular || temporary)?.split(',').map((name) => name.trim().replace(/^`(.*)`$/, '$1'));
  return names?.some(Boolean) ? { names, isTemporary: !regular } : null;
}

function readMapping(options: Options): ColumnMapping {
  const columns = options.text('columns');
  const items = columns ? parseLoadColumns(columns) : [];
  const where = options.text('where');
  const tests = where ? parseExpressions(where) : [];
  if (tests.length > 1) throw new BulkheadError('SYNTAX', "'where' takes one condition; join several with AND");
  return {
    fields: items.filter(({ value }) => !value).map(({ name }) => name),
    derived: items.filter((item): item is { name: string; value: Expression } => item.value !== undefined),
    precedingFilter: null,
    where: tests[0] ?? null,
    partitions: readPartitions(options),
    merge: readMergeHeaders(options),
  };
}

/** The session takes the BE's compute group, which the user must be allowed to use. */
function receivingBackend(backendId: number, options: Options, context: StatementContext): LiveBackend {
  const { cluster } = context.services;
  const backend = cluster.members().find(({ id }) => id === backendId);
  if (!backend) throw new BulkheadError('UNAVAILABLE', 'This backend is not a member of the cluster');
  const group = namedComputeGroup(cluster, context.access, cluster.groupOf(backend).name);
  const wanted = options.text('compute_group', 'cloud_cluster', 'warehouse') ?? group.name;
  if (wanted !== group.name) {
    throw invalid(`This backend is in compute group '${group.name}', not '${wanted}'; send the load to an FE`);
  }
  context.session.computeGroup = group;
  return backend;
}

/** The body is at a BE, or else is small and has come to this FE. */
export type LoadRequest =
  | StreamLoadRequest
  | (Omit<StreamLoadRequest, 'uploadId' | 'backendId'> & {
      logIn(): Promise<Account>;
      readBody(signal: AbortSignal): Promise<Buffer>;
    });

/** What a redirect's pass is good for. */
export const loadTarget = ({ database, table }: Pick<LoadRequest, 'database' | 'table'>): string =>
  `${quoteName(database)}.${quoteName(table)}`;

function chooseNamedGroup(options: Options, { services, access, session }: StatementContext): undefined {
  const name = options.text('compute_group', 'cloud_cluster', 'warehouse');
  if (name) session.computeGroup = namedComputeGroup(services.cluster, access, name);
}

const NO_TRANSACTION = invalid('No open transaction has this label');

const NO_TIMES = { BeginTxnTimeMs: 0, StreamLoadPutTimeMs: 0, WriteDataTimeMs: 0, CommitAndPublishTimeMs: 0 };

class StreamLoad {
  /** False for one that came to this FE, and must be sent to a BE after all. */
  wasTaken = true;
  readonly #request: LoadRequest;
  readonly #options: Options;
  readonly #label: string;
  readonly #comment: string;
  readonly #timesMs = { ...NO_TIMES };
  #job: LoadJob | undefined;
  /** Of rows that join a transaction, which has its own job. */
  #added: { jobId: number; written: Written } | undefined;
  /** Of a load that has no job, since it is grouped. */
  #outcome: Outcome | undefined;

  constructor(request: LoadRequest) {
    this.#request = request;
    this.#options = new Options(Object.entries(request.headers));
    this.#label = this.#options.text('label') || randomUUID();
    this.#comment = this.#options.text('comment') ?? '';
  }

  async run(services: Services, signal: AbortSignal): Promise<void> {
    const { database, table, clientHost, headers } = this.#request;
    const account = await ('logIn' in this.#request
      ? this.#request.logIn()
      : services.logins.authenticateHttp(headers.authorization, clientHost, loadTarget(this.#request)));
    await services.sessions.within(account, clientHost, (session) => {
      const settings = readLoadSettings(this.#options);
      const sql = `STREAM LOAD INTO ${quoteName(database)}.${quoteName(table)}`;
      session.database = database;
      const request = { sql, hints: [...settings.hints, ...readGroupCommit(this.#options)], writesRows: true };
      return new Client(services, session).runAsStatement(request, (context) => {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => session.running?.cancel(signal.reason));
        requireWritable(context);
        return this.#load(settings, context);
      });
    });
  }

  reply(failure?: BulkheadError): StreamLoadReply {
    const { counts, jobId, writeMs, commitMs } = this.#outcome ?? noOutcome();
    const rows = this.#job?.counts ?? this.#added?.written ?? counts;
    const taken = failure instanceof LabelTakenError && failure;
    const isTwoPhase = this.#request.headers.two_phase_commit?.toLowerCase() === 'true';
    const json = {
      TxnId: this.#job?.id ?? this.#added?.jobId ?? jobId ?? -1,
      Label: this.#label,
      Comment: this.#comment,
      TwoPhaseCommit: `${isTwoPhase}`,
      ...(this.#outcome && { GroupCommit: true }),
      Status: taken ? 'Label Already Exists' : failure ? 'Fail' : 'Success',
      ...(taken && { ExistingJobStatus: /^(FINISHED|PRECOMMITTED)$/.test(taken.state) ? taken.state : 'RUNNING' }),
      ...(this.#request.action === 'ADD' && {
        Status: failure === NO_TRANSACTION ? 'TXN_NOT_EXISTS' : failure ? 'FAILED' : 'OK',
      }),
      // Older connectors look for this before the label.
      Message: taken && isTwoPhase ? `errCode = 2, detailMessage = ${taken.message}` : (failure?.message ?? 'OK'),
      NumberTotalRows: rows.totalRows,
      NumberLoadedRows: failure ? 0 : storedRowsOf(rows),
      NumberFilteredRows: rows.badRows,
      NumberUnselectedRows: rows.unselectedRows,
      ...this.#timesMs,
      ...(this.#outcome && { WriteDataTimeMs: writeMs, CommitAndPublishTimeMs: commitMs }),
      // As Doris's FE refuses a load.
      ...(failure && !taken && 'readBody' in this.#request && { status: 'FAILED', msg: failure.message }),
    };
    return { json: JSON.stringify(json), badRowMessages: rows.badRowMessages };
  }

  async #load(settings: LoadSettings, context: StatementContext): Promise<void> {
    const { database, table: name, headers } = this.#request;
    const { admission, writer, committer } = context.services;
    const table = resolveTable(context, { database, name }, 'LOAD');
    const backend =
      'backendId' in this.#request
        ? receivingBackend(this.#request.backendId, this.#options, context)
        : chooseNamedGroup(this.#options, context);
    refuseUnsupported(headers);
    const format = readFileFormat(this.#options);
    const mapping = readMapping(this.#options);
    const [isTwoPhase, untilMs] = [this.#options.flag('two_phase_commit'), preparedUntilMs(this.#options)];
    const isAdded = this.#request.action === 'ADD';
    this.#options.refuseMisspelt();
    checkMergeOptions(table, mapping.merge ?? {});
    const request = {
      label: this.#label,
      type: 'STREAM' as const,
      tables: [table],
      comment: this.#comment,
      ...settings,
    };
    const { text, jsonPaths } = format;
    const reading: BodyReading = {
      table,
      options: this.#options,
      computes: mapping.derived.length > 0 || mapping.where !== null || mapping.merge?.deletes !== undefined,
      formatFor: (execution) =>
        textFormatFor(table, { text: text as TextFormat, jsonPaths }, mapping, [], expressionContext(execution)),
      rowsOf: (source, execution) => rowsOfFiles(table, source, mapping, new Map(), expressionContext(execution)),
    };
    const mayShare = text?.compression === 'ANY' && !isTwoPhase && !isAdded;
    if (mayShare && (await this.#loadIfSmall(reading, request, backend, context))) return;
    if (!backend) {
      this.wasTaken = false;
      return;
    }
    const write = async (written: Written): Promise<Change> => {
      // A Parquet body is saved before there is a plan to admit.
      await admission.takeSlot(context);
      const source = await this.#timed('StreamLoadPutTimeMs', this.#body(format, reading, backend, context));
      const rows = { ...reading.rowsOf(source, context), badRows: badRowPolicy(settings) };
      await this.#timed('WriteDataTimeMs', writer.writeRows(table, rows, context, written));
      const refusal = tooManyBadRows(written, settings.maxFilterRatio);
      if (refusal) throw refusal;
      return changeOf(table, 'LOAD', written);
    };
    if (isAdded) return this.#add(write, context);
    const job = await this.#timed('BeginTxnTimeMs', LoadJob.begin(context.services, request, context));
    this.#job = job;
    await job.run(context.session, async () => {
      const change = await write(job.newPart());
      const ending = isTwoPhase
        ? job.prepare(change, untilMs())
        : committer.commit([change], context, { alongside: job.finish });
      await this.#timed<unknown>('CommitAndPublishTimeMs', ending);
    });
  }

  async #add(write: (written: Written) => Promise<Change>, context: StatementContext): Promise<void> {
    const job = await context.services.catalog.read((tx) =>
      findLoad(tx, this.#request.database, { label: this.#label }, context),
    );
    if (!job || !isOpen(job)) throw NO_TRANSACTION;
    const written = nothingWritten();
    this.#added = { jobId: job.id, written };
    await addToLoad(job, async () => [await write(written), written], context);
  }

  async #loadIfSmall(
    reading: BodyReading,
    jobRequest: JobRequest,
    backend: LiveBackend | undefined,
    context: StatementContext,
  ): Promise<boolean> {
    const { cluster, frontendAddress } = context.services;
    const request = this.#request;
    const isLarge = Number(request.headers['content-length']) > MAX_SMALL_WRITE_BYTES;
    // A BE that is leaving finishes the loads that it holds, and may be the last.
    const isLeaving = backend && !cluster.liveBackends(context.session.computeGroup as ComputeGroup).includes(backend);
    if (isLarge || isLeaving || !wantsGroupCommit(reading.table, context.variables)) return false;
    const job = newJob(jobRequest, context, frontendAddress);
    const readBody = (): Promise<Buffer | undefined> =>
      'readBody' in request
        ? request.readBody(context.signal)
        : fetchSmallBody({ backend: backend as LiveBackend, uploadId: request.uploadId }, job, context);
    this.#outcome = noOutcome();
    if (await loadIfSmall(reading, readBody, { job, outcome: this.#outcome }, context)) return true;
    this.#outcome = undefined;
    return false;
  }

  async #body(
    { text }: FileFormat,
    reading: BodyReading,
    holder: LiveBackend,
    context: StatementContext,
  ): Promise<TableSource> {
    const { uploadId, headers } = this.#request as StreamLoadRequest;
    const files = { name: BODY, store: { uploadId, text }, patterns: [], holder };
    if (!text) return parquetSource(context.services.dispatcher, files, context);
    const store = { uploadId, text: reading.formatFor(context) };
    const sizeBytes = Number(headers['content-length']) || MAX_STREAM_LOAD_BYTES;
    const body = textFiles([{ key: '', version: '', sizeBytes }], text);
    return { ...textSource(BODY, store, body, 'with origin and defect'), pinnedTo: holder.address };
  }

  async #timed<T>(step: keyof typeof NO_TIMES, work: Promise<T>): Promise<T> {
    const startMs = Date.now();
    return work.finally(() => {
      this.#timesMs[step] = Date.now() - startMs;
    });
  }
}

/** Undefined only for a load that came to this FE, and has to go to a BE. */
export async function streamLoad(
  services: Services,
  request: LoadRequest,
  signal: AbortSignal,
): Promise<StreamLoadReply | undefined> {
  const load = new StreamLoad(request);
  return load.run(services, signal).then(
    () => (load.wasTaken ? load.reply() : undefined),
    (error: unknown) => load.reply(toBulkheadError(error)),
  );
}
