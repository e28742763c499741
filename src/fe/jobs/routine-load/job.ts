import type { LiveBackend } from '../../../common/cluster-view.ts';
import { type BulkheadError, type ErrorCode, invalid, toBulkheadError } from '../../../common/errors.ts';
import { type OffsetRange, type SurveyRequest, TopicsService } from '../../../generated/kafka.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { isActive, jobsTopic, type StoredJob, storedJob } from '../../catalog/jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { quoteName } from '../../sql/names.ts';
import { Access } from '../../state/access/access.ts';
import { callSignal } from '../../state/cluster/call-signal.ts';
import type { Secrets } from '../../state/secrets.ts';
import type { Shared } from '../../state/shared.ts';
import { type Committer, changeOf } from '../../write/commit.ts';
import type { RowWriter } from '../../write/write-rows.ts';
import { JobObsoleteError, type JobRunner, type Payer } from '../runner.ts';
import { advance, amend, OvertakenError, TooManyBadRowsError } from './progress.ts';
import { readSettings, type Settings } from './settings.ts';
import { BEGINNING, openSource, readSource, requireAllowedBrokers, type Source } from './source.ts';
import { ROUTINE_LOAD, type RoutineLoad, routineLoadOf } from './spec.ts';
import { divideIntoTasks, sizeOf } from './tasks.ts';
import { rowsOfTopic } from './topic-rows.ts';

/** These pass by themselves. Any other failure pauses the job. */
const PASSING: ErrorCode[] = [
  'CANCELLED',
  'CONFLICT',
  'INTERNAL',
  'MEMORY_LIMIT',
  'QUEUE_FULL',
  'QUEUE_TIMEOUT',
  'STORAGE',
  'TIMEOUT',
  'UNAVAILABLE',
];
const RETRY_WITHIN_MS = 10_000;
const REPORT_EVERY_MS = 5000;
const FIRST_TASK_MESSAGES = 50_000;
/** A task holds a place in its workload group, and is done again if it fails, so a backlog goes in steps of this long. */
const TASK_MS = 3000;

export interface RoutineLoadUses
  extends Pick<Shared, 'catalog' | 'directory' | 'globalVariables' | 'cluster' | 'databases' | 'rpc'> {
  secrets: Secrets;
  jobs: JobRunner;
  writer: RowWriter;
  committer: Committer;
}

export async function surveyTopic(
  rpc: Shared['rpc'],
  backend: LiveBackend,
  request: SurveyRequest,
  signal: AbortSignal,
): Promise<OffsetRange[]> {
  const call = callSignal(backend, signal);
  return (await rpc.call(backend.address, TopicsService.survey, request, call).finally(call.release)).ranges;
}

/** What one step works with. */
interface Round {
  load: RoutineLoad;
  settings: Settings;
  source: Source;
  table: Table;
  payer: Payer;
  signal: AbortSignal;
}

/** A Routine Load, on the FE that runs the jobs. A step looks for new messages, and loads them in a task for each BE. */
export class RoutineLoadJob {
  readonly retryWithinMs = RETRY_WITHIN_MS;
  readonly #uses: RoutineLoadUses;
  readonly #id: number;
  #read: { spec: string; settings: Settings; source: Source } | undefined;
  #taskMessages = FIRST_TASK_MESSAGES;
  #loadedAtMs = 0;
  #reportedAtMs = 0;

  constructor(uses: RoutineLoadUses, { id }: StoredJob) {
    this.#uses = uses;
    this.#id = id;
  }

  readonly step = async (signal: AbortSignal): Promise<number | undefined> => {
    await this.#uses.catalog.catchUp();
    const stored = await this.#uses.catalog.read((tx) => storedJob(tx, this.#id));
    // The runner may be about to cancel it, or may miss the pause if a resume follows at once.
    if (!stored || !isActive(stored)) return RETRY_WITHIN_MS / 10;
    const load = routineLoadOf(stored);
    try {
      return await this.#loadNewMessages(await this.#prepare(load, signal));
    } catch (cause) {
      if (cause instanceof OvertakenError) return 0;
      if (cause instanceof JobObsoleteError || signal.aborted) throw cause;
      const error = toBulkheadError(cause);
      if (error.code === 'MEMORY_LIMIT' || error.code === 'TIMEOUT')
        this.#taskMessages = Math.ceil(this.#taskMessages / 4);
      await this.#noteFailure(load, error);
      if (PASSING.includes(error.code)) throw error;
      return 0;
    }
  };

  /** A job works for its owner, so it needs what they needed to create it. */
  async #prepare(load: RoutineLoad, signal: AbortSignal): Promise<Round> {
    const { databases, directory, globalVariables, secrets } = this.#uses;
    const { stored, spec } = load;
    const table = databases.withId(spec.tableId);
    if (!table) throw invalid(`Table '${spec.database}.${spec.table}' was dropped`);
    const account = directory.current.accounts.get(stored.owner_id ?? -1);
    if (!account) throw new JobObsoleteError('The user who created the job was dropped');
    if (this.#read?.spec !== stored.spec) {
      const source = readSource(await openSource(spec, secrets), '+00:00');
      this.#read = { spec: stored.spec, settings: readSettings(spec), source };
    }
    const { settings, source } = this.#read;
    const [access, globals] = [new Access(account), globalVariables.current];
    access.require('LOAD', table.database, table.name);
    requireAllowedBrokers(source.topic, { access, globals });
    const variables = globals.with('sql_mode', spec.sqlMode).withHints(settings.hints);
    const payer = {
      account,
      clientHost: spec.clientHost,
      sql: `ROUTINE LOAD ${quoteName(table.database)}.${quoteName(spec.name)}`,
      settings: { database: table.database, variables, computeGroup: spec.computeGroup },
    };
    return { load, settings, source, table, payer, signal };
  }

  /** Gives the wait before the next step. */
  async #loadNewMessages(round: Round): Promise<number> {
    const { cluster } = this.#uses;
    const { load, settings } = round;
    const { computeGroup } = load.spec;
    const group = cluster.groups.find(({ id }) => id === computeGroup.id) ?? cluster.groupNamed(computeGroup.name);
    if (!group) throw invalid(`Compute group '${computeGroup.name}' was removed`);
    const all = cluster.requireBackends(group);
    // Jobs start at different BEs, and each stays where its keys and connections are warm.
    const backends = all.map((_, index) => all[(this.#id + index) % all.length] as LiveBackend);
    const startedAtMs = Date.now();
    const ranges = await this.#survey(round, backends[0] as LiveBackend);

    const { counts } = load.progress;
    const bytesPerMessage = counts.receivedBytes / counts.totalRows || 1;
    const fullBatch = Math.min(settings.maxBatchRows, Math.ceil(settings.maxBatchBytes / bytesPerMessage));
    const pollMs = Math.min(settings.intervalMs, 1000);
    const untilDueMs = this.#loadedAtMs + settings.intervalMs - startedAtMs;
    if (sizeOf(ranges) === 0) return pollMs;
    if (untilDueMs > 0 && sizeOf(ranges) < fullBatch) return Math.min(pollMs, untilDueMs);

    const tasks = divideIntoTasks(
      ranges,
      Math.min(settings.maxTasks, backends.length),
      Math.min(fullBatch, this.#taskMessages),
    );
    const outcomes = await Promise.allSettled(
      tasks.map((task, index) => this.#runTask(round, task, ranges, backends[index] as LiveBackend)),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    const tookMs = Date.now() - startedAtMs;
    if (sizeOf(tasks.flat()) < sizeOf(ranges)) {
      this.#taskMessages = Math.min(fullBatch, Math.ceil(this.#taskMessages * Math.min(4, TASK_MS / tookMs)));
      return 0;
    }
    this.#loadedAtMs = startedAtMs;
    return Math.min(pollMs, settings.intervalMs - tookMs);
  }

  async #survey({ load, source, signal }: Round, backend: LiveBackend): Promise<OffsetRange[]> {
    const { offsets, workloadGroup } = load.progress;
    const reports = Date.now() - this.#reportedAtMs > REPORT_EVERY_MS;
    const request = {
      topic: source.topic,
      starts: Object.fromEntries(Object.entries(offsets).map(([partition, offset]) => [partition, { offset }])),
      // All that a new partition holds came after the job began.
      others: source.partitions ? undefined : BEGINNING,
      reportTo: reports ? source.consumerGroup : '',
      workloadGroup,
    };
    if (reports) this.#reportedAtMs = Date.now();
    const ranges = await surveyTopic(this.#uses.rpc, backend, request, signal);
    const isNews = ({ partition, to }: OffsetRange): boolean =>
      !(partition in offsets) || (reports && to !== load.progress.ends[partition]);
    // A failure is over only once a task succeeds, or none is needed.
    const isRecovered = (load.stored.status !== 'RUNNING' || load.stored.message !== '') && sizeOf(ranges) === 0;
    if (isRecovered || ranges.some(isNews)) {
      await this.#uses.catalog.write([], (tx) =>
        amend(tx, load, (progress) => {
          for (const { partition, from, to } of ranges) {
            progress.offsets[partition] ??= from;
            progress.ends[partition] = to;
          }
        }),
      );
    }
    return ranges;
  }

  #runTask(round: Round, ranges: OffsetRange[], surveyed: OffsetRange[], backend: LiveBackend): Promise<void> {
    const { jobs, writer, committer, catalog } = this.#uses;
    const { load, settings, source, table, payer, signal } = round;
    return jobs.charge(
      payer,
      async (execution) => {
        const task = { topic: source.topic, ranges, backend: backend.address };
        const written = await writer.writeRows(
          table,
          rowsOfTopic(table, settings, task, expressionContext(execution)),
          execution,
        );
        const alongside = (tx: CatalogTransaction): Promise<void> =>
          amend(tx, load, (progress) => {
            advance(progress, ranges, written, settings);
            for (const { partition, to } of surveyed) progress.ends[partition] = to;
            progress.workloadGroup = execution.activity.placement?.group.name ?? progress.workloadGroup;
          });
        if (written.totalRows === written.badRows + written.unselectedRows) await catalog.write([], alongside);
        else await committer.commit([changeOf(table, 'ROUTINE LOAD', written)], execution, { alongside });
      },
      signal,
    );
  }

  async #noteFailure(load: RoutineLoad, error: BulkheadError): Promise<void> {
    const pauses = !PASSING.includes(error.code);
    await this.#uses.catalog
      .write(pauses ? [jobsTopic(ROUTINE_LOAD)] : [], async (tx) => {
        await amend(tx, load, (progress) => {
          progress.counts.abortedTaskNum++;
          if (error instanceof TooManyBadRowsError) progress.samples = error.samples;
        });
        const state = {
          message: error.message,
          finished_at_ms: Date.now(),
          status: pauses ? ('PAUSED' as const) : ('RUNNING' as const),
        };
        await tx.updateTable('jobs').set(state).where('id', '=', this.#id).execute();
      })
      .catch((failure: unknown) => (failure instanceof OvertakenError ? undefined : Promise.reject(failure)));
  }
}
