/** The requests that begin, prepare, commit and abort a load, answered in the words that the peers' connectors look for. */
import { invalid, toBulkheadError } from '../../../common/errors.ts';
import { MAX_PREPARED_SECONDS } from '../../../common/limits.ts';
import type { StreamLoadRequest } from '../../../generated/load.ts';
import { type Job, LabelTakenError } from '../../catalog/load-jobs.ts';
import { newJob } from '../../jobs/load-job.ts';
import { Options } from '../../query/external/options.ts';
import { quoteName } from '../../sql/names.ts';
import { chooseComputeGroup, namedComputeGroup } from '../../state/session/compute-group.ts';
import { integer } from '../../state/session/variable-kinds.ts';
import { Client } from '../client.ts';
import { requireWritable, resolveTable, type StatementContext } from '../context.ts';
import type { Services } from '../services.ts';
import { abortLoad, beginLoad, commitLoad, findLoad, isOpen, preparedUntilMs, prepareLoad } from './two-phase.ts';

type Call = Pick<StreamLoadRequest, 'action' | 'database' | 'table' | 'clientHost' | 'headers'>;

/** StarRocks's default. */
const OPEN_SECONDS = 600;

/** Takes the step if the load is open, and gives the load as it is afterwards. */
async function attempt(
  database: string,
  filter: { id: number } | { label: string },
  step: (job: Job) => Promise<void>,
  context: StatementContext,
): Promise<{ job?: Job; wasOpen?: boolean }> {
  const find = (one: typeof filter) => context.services.catalog.read((tx) => findLoad(tx, database, one, context));
  const before = await find(filter);
  if (!before || !isOpen(before)) return { job: before };
  try {
    await step(before);
  } catch (error) {
    // A repeat of this request may have got there first.
    const job = await find({ id: before.id });
    if (job && isOpen(job)) throw error;
    return { job };
  }
  return { job: await find({ id: before.id }), wasOpen: true };
}

async function endAsDoris({ database }: Call, options: Options, context: StatementContext): Promise<object> {
  const [operation, id, label] = [
    options.text('txn_operation')?.toLowerCase(),
    options.text('txn_id'),
    options.text('label'),
  ];
  if (operation !== 'commit' && operation !== 'abort') throw invalid("'txn_operation' must be commit or abort");
  if (id === undefined ? !label : !/^-?\d{1,15}$/.test(id)) throw invalid("Give a number as 'txn_id', or a 'label'");
  const step = (job: Job): Promise<void> => {
    if (operation === 'abort') return abortLoad(job, context);
    if (job.state === 'PRECOMMITTED') return commitLoad(job, context);
    throw invalid(`transaction [${job.id}] is prepare, not pre-committed.`);
  };
  const { job, wasOpen } = await attempt(database, id ? { id: Number(id) } : { label: label as string }, step, context);
  const subject = `transaction [${job?.id ?? id ?? 0}]`;
  const failure = (state: string): object => ({ status: 'ANALYSIS_ERROR', msg: `${subject} ${state}` });
  if (!job) return failure('not found');
  if (wasOpen) return { status: 'Success', msg: `${subject} ${operation} successfully.` };
  if (job.state === 'CANCELLED') return failure(`is already aborted. abort reason: ${job.error}`);
  if (operation === 'abort') return failure('is already VISIBLE, could not abort.');
  // Doris fails a repeated commit in these words. Spark's connector takes only a success.
  return { status: 'Success', msg: `${subject} is already VISIBLE, not pre-committed.` };
}

async function begin({ database, table: name }: Call, options: Options, context: StatementContext): Promise<object> {
  const { cluster, frontendAddress } = context.services;
  const table = resolveTable(context, { database, name }, 'LOAD');
  const seconds = (header: string, initial: number): number =>
    options.value(header, integer(initial, 1, MAX_PREPARED_SECONDS));
  const timeoutSeconds = seconds('timeout', OPEN_SECONDS);
  const named = options.text('compute_group', 'warehouse');
  const group = named ? namedComputeGroup(cluster, context.access, named) : chooseComputeGroup(cluster, context);
  const job = newJob({ label: options.text('label') ?? '', type: 'STREAM', tables: [table] }, context, frontendAddress);
  const limits = { timeoutSeconds, idleSeconds: seconds('idle_transaction_timeout', timeoutSeconds) };
  const description = { ...job.description, ...limits, computeGroupId: group.id };
  return { Status: 'OK', Message: '', TxnId: await beginLoad({ ...job, description }, context), BeginTxnTimeMs: 0 };
}

async function endAsStarRocks(
  { action, database }: Call,
  options: Options,
  context: StatementContext,
): Promise<object> {
  const step = (job: Job): Promise<void> => {
    if (action === 'PREPARE') return prepareLoad(job, preparedUntilMs(options)(), context);
    return action === 'COMMIT' ? commitLoad(job, context) : abortLoad(job, context);
  };
  const { job, wasOpen } = await attempt(database, { label: options.text('label') ?? '' }, step, context);
  if (!job) return { Status: 'TXN_NOT_EXISTS', Message: 'No transaction has this label' };
  const { loadedRows, badRows, unselectedRows } = job.progress;
  const isAsAsked = wasOpen || job.state === (action === 'ROLLBACK' ? 'CANCELLED' : 'FINISHED');
  const state =
    job.state === 'CANCELLED' ? `Transaction already aborted: ${job.error}` : 'Transaction already commited';
  return {
    TxnId: job.id,
    Status: isAsAsked ? 'OK' : 'FAILED',
    Message: wasOpen ? '' : state,
    NumberTotalRows: loadedRows + badRows + unselectedRows,
    NumberLoadedRows: loadedRows,
    NumberFilteredRows: badRows,
    NumberUnselectedRows: unselectedRows,
  };
}

/** The JSON of the reply. */
export async function answerLoadCall(services: Services, call: Call): Promise<object> {
  const { action, database, clientHost, headers } = call;
  const answer = action === 'END' ? endAsDoris : action === 'BEGIN' ? begin : endAsStarRocks;
  const own = action === 'END' ? {} : { Label: headers.label ?? '' };
  try {
    const account = await services.logins.authenticateHttp(headers.authorization, clientHost);
    const verb = action === 'END' ? headers.txn_operation?.toUpperCase() : action;
    const sql = `STREAM LOAD ${verb} ${quoteName(database)}.${quoteName(headers.txn_id ?? headers.label ?? '')}`;
    const reply = await services.sessions.within(account, clientHost, (session) =>
      new Client(services, session).runAsStatement({ sql, writesRows: true }, (context) => {
        requireWritable(context);
        return answer(call, new Options(Object.entries(headers)), context);
      }),
    );
    return { ...own, ...reply };
  } catch (cause) {
    const { message } = toBulkheadError(cause);
    if (action === 'END') return { status: 'FAILED', msg: message };
    if (!(cause instanceof LabelTakenError)) return { ...own, Status: 'FAILED', Message: message };
    return {
      ...own,
      Status: 'LABEL_ALREADY_EXISTS',
      ExistingJobStatus: cause.finished ? 'FINISHED' : 'RUNNING',
      Message: message,
    };
  }
}
