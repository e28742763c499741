/** The FE's part of a Stream Load: it is an INSERT ... SELECT from the request's body, on the BE that holds it. */

import { randomUUID } from 'node:crypto';
import type { LiveBackend } from '../../../common/cluster-view.ts';
import { BulkheadError, invalid, toBulkheadError } from '../../../common/errors.ts';
import { MAX_STREAM_LOAD_BYTES } from '../../../common/limits.ts';
import type { StreamLoadReply, StreamLoadRequest } from '../../../generated/load.ts';
import { LabelTakenError } from '../../catalog/load-jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { LoadJob } from '../../jobs/load-job.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { type FileFormat, readFileFormat } from '../../query/external/file-format.ts';
import { Options } from '../../query/external/options.ts';
import { parquetSource } from '../../query/external/parquet-source.ts';
import { textFiles, textSource } from '../../query/external/text-source.ts';
import type { Expression } from '../../sql/ast.ts';
import { quoteName } from '../../sql/names.ts';
import { parseExpressions, parseLoadColumns } from '../../sql/parse.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { namedComputeGroup } from '../../state/session/compute-group.ts';
import { oneOf } from '../../state/session/variable-kinds.ts';
import { changeOf } from '../../write/commit.ts';
import { badRowPolicy, type LoadSettings, readLoadSettings, textFormatFor } from '../../write/file-load.ts';
import { type ColumnMapping, rowsOfFiles } from '../../write/file-rows.ts';
import { Client } from '../client.ts';
import { requireWritable, resolveTable, type StatementContext } from '../context.ts';
import type { Services } from '../services.ts';

/** Doris's and StarRocks's headers for what Bulkhead lacks. Any other header may be a proxy's, and is ignored. */
const UNSUPPORTED_HEADER =
  /^((temporary_)?partitions|delete|hidden_columns|function_column\..*|sql|txn_id|merge_condition)$/;
const DEFAULT_ONLY_HEADERS = {
  two_phase_commit: 'false',
  partial_columns: 'false',
  partial_update: 'false',
  merge_type: 'APPEND',
  unique_key_update_mode: 'UPSERT',
};

function refuseUnsupported(headers: Record<string, string>, options: Options): void {
  const name = Object.keys(headers).find((header) => UNSUPPORTED_HEADER.test(header));
  if (name) throw new BulkheadError('NOT_SUPPORTED', `Stream Load does not support '${name}'`);
  for (const [header, only] of Object.entries(DEFAULT_ONLY_HEADERS)) options.value(header, oneOf(only));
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
  };
}

/** The session takes the BE's compute group, which the user must be allowed to use. */
function receivingBackend(backendId: number, options: Options, context: StatementContext): LiveBackend {
  const { cluster } = context.services;
  const backend = cluster.members().find(({ id }) => id === backendId);
  if (!backend) throw new BulkheadError('UNAVAILABLE', 'This backend is not a member of the cluster');
  const group = namedComputeGroup(cluster, context.access, cluster.groupOf(backend).name);
  const wanted = options.text('compute_group', 'cloud_cluster') ?? group.name;
  if (wanted !== group.name) {
    throw invalid(`This backend is in compute group '${group.name}', not '${wanted}'; send the load to an FE`);
  }
  context.session.computeGroup = group;
  return backend;
}

const NO_TIMES = { BeginTxnTimeMs: 0, StreamLoadPutTimeMs: 0, WriteDataTimeMs: 0, CommitAndPublishTimeMs: 0 };

class StreamLoad {
  readonly #request: StreamLoadRequest;
  readonly #options: Options;
  readonly #label: string;
  readonly #comment: string;
  readonly #timesMs = { ...NO_TIMES };
  #job: LoadJob | undefined;

  constructor(request: StreamLoadRequest) {
    this.#request = request;
    this.#options = new Options(Object.entries(request.headers));
    this.#label = this.#options.text('label') || randomUUID();
    this.#comment = this.#options.text('comment') ?? '';
  }

  async run(services: Services, signal: AbortSignal): Promise<void> {
    const { database, table, clientHost, headers } = this.#request;
    const account = await services.logins.authenticateBasic(headers.authorization, clientHost);
    await services.sessions.within(account, clientHost, (session) => {
      const settings = readLoadSettings(this.#options);
      const sql = `STREAM LOAD INTO ${quoteName(database)}.${quoteName(table)}`;
      session.database = database;
      const request = { sql, hints: settings.hints, writesRows: true };
      return new Client(services, session).runAsStatement(request, (context) => {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => session.running?.cancel(signal.reason));
        requireWritable(context);
        return this.#load(settings, context);
      });
    });
  }

  reply(failure?: BulkheadError): StreamLoadReply {
    const job = this.#job;
    const taken = failure instanceof LabelTakenError && failure;
    const json = {
      TxnId: job?.id ?? -1,
      Label: this.#label,
      Comment: this.#comment,
      TwoPhaseCommit: 'false',
      Status: taken ? 'Label Already Exists' : failure ? 'Fail' : 'Success',
      ...(taken && { ExistingJobStatus: taken.finished ? 'FINISHED' : 'RUNNING' }),
      Message: failure?.message ?? 'OK',
      NumberTotalRows: job?.total('totalRows') ?? 0,
      NumberLoadedRows: failure ? 0 : job?.total('loadedRows'),
      NumberFilteredRows: job?.total('badRows') ?? 0,
      NumberUnselectedRows: job?.total('unselectedRows') ?? 0,
      ...this.#timesMs,
    };
    return { json: JSON.stringify(json), badRowMessages: job?.badRowMessages ?? [] };
  }

  async #load(settings: LoadSettings, context: StatementContext): Promise<void> {
    const { database, table: name, headers, backendId } = this.#request;
    const { admission, writer, committer } = context.services;
    const table = resolveTable(context, { database, name }, 'LOAD');
    const backend = receivingBackend(backendId, this.#options, context);
    refuseUnsupported(headers, this.#options);
    const format = readFileFormat(this.#options);
    const mapping = readMapping(this.#options);
    this.#options.refuseMisspelt();
    const request = {
      label: this.#label,
      type: 'STREAM' as const,
      tables: [table],
      comment: this.#comment,
      ...settings,
    };
    const job = await this.#timed('BeginTxnTimeMs', LoadJob.begin(context.services, request, context));
    this.#job = job;
    await job.run(context.session, async () => {
      // A Parquet body is saved before there is a plan to admit.
      await admission.takeSlot(context);
      const source = await this.#timed('StreamLoadPutTimeMs', this.#body(table, format, mapping, backend, context));
      const rows = rowsOfFiles(table, source, mapping, new Map(), expressionContext(context));
      const writing = writer.writeRows(table, { ...rows, badRows: badRowPolicy(settings) }, context, job.newPart());
      const written = await this.#timed('WriteDataTimeMs', writing);
      job.checkBadRows(settings.maxFilterRatio);
      const committing = committer.commit([changeOf(table, 'LOAD', written)], context, { alongside: job.finish });
      await this.#timed('CommitAndPublishTimeMs', committing);
    });
  }

  async #body(
    table: Table,
    { text, jsonPaths }: FileFormat,
    mapping: ColumnMapping,
    holder: LiveBackend,
    context: StatementContext,
  ): Promise<TableSource> {
    const name = 'the request body';
    const { uploadId, headers } = this.#request;
    const files = { name, store: { uploadId, text }, patterns: [], holder };
    if (!text) return parquetSource(context.services.dispatcher, files, context);
    const store = {
      uploadId,
      text: textFormatFor(table, { text, jsonPaths }, mapping, [], expressionContext(context)),
    };
    const sizeBytes = Number(headers['content-length']) || MAX_STREAM_LOAD_BYTES;
    const body = textFiles([{ key: '', version: '', sizeBytes }], text);
    return { ...textSource(name, store, body, 'with origin and defect'), pinnedTo: holder.address };
  }

  async #timed<T>(step: keyof typeof NO_TIMES, work: Promise<T>): Promise<T> {
    const startMs = Date.now();
    return work.finally(() => {
      this.#timesMs[step] = Date.now() - startMs;
    });
  }
}

export async function streamLoad(
  services: Services,
  request: StreamLoadRequest,
  signal: AbortSignal,
): Promise<StreamLoadReply> {
  const load = new StreamLoad(request);
  return load.run(services, signal).then(
    () => load.reply(),
    (error: unknown) => load.reply(toBulkheadError(error)),
  );
}
