import { BulkheadError, messageOf, toBulkheadError } from '../../../common/errors.ts';
import { MAX_RUNNING_TASKS_PER_USER } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { jobsTopic, type StoredJob, updateJob } from '../../catalog/jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { topicOf } from '../../catalog/table-files.ts';
import { quoteName } from '../../sql/names.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import { JobObsoleteError, type JobRunner, type Payer } from '../runner.ts';
import {
  beginRun,
  endRun,
  RUN_ENDED,
  type Run,
  type RunOutcome,
  readRun,
  requestRun,
  requireRunning,
  runsOf,
} from './runs.ts';
import { hintsOf, nextDueMs, readTask, saveTask, TASK, type Task, taskTopic } from './spec.ts';

const POLL_MS = 250;
const RETRY_WITHIN_MS = 10_000;
/** Between the refreshes that commits cause. It doubles with each failure, up to the second. */
const COMMIT_PAUSE_MS = 1000;
const LONGEST_COMMIT_PAUSE_MS = 600_000;

const INTERRUPTED = 'Its FE stopped or lost its lease before the run had finished';
const OWNER_DROPPED = 'The user who created it has been dropped';

/** What a task does is a statement's work, so the layer of statements supplies it. */
export interface TaskWork {
  perform(task: Task, run: Run, execution: Execution): Promise<RunOutcome>;
  /** Whether a commit calls for a refresh of the view, and the tables and views that it reads. */
  inspect(task: Task, execution: Execution): Promise<{ isBehind: boolean; tables: Table[] }>;
}

interface Uses extends Pick<Shared, 'catalog' | 'databases' | 'directory' | 'globalVariables'> {
  jobs: JobRunner;
}

/** A task, on the FE that runs them. A step does its next run, or else sees whether one is due. */
export class TaskJob {
  readonly retryWithinMs = RETRY_WITHIN_MS;
  readonly #uses: Uses;
  readonly #work: TaskWork;
  readonly #id: number;
  /** Shared by all tasks: the owner of each that is running. */
  readonly #running: Map<TaskJob, number>;
  #known: { revision: number; task: Task | undefined; unended: Run[] } | undefined;
  /** What the view read when it was last found to be up to date. */
  #watched: { revision: number; tables: Table[] } | undefined;
  #failures = 0;
  #quietUntilMs = 0;

  constructor(uses: Uses, work: TaskWork, running: Map<TaskJob, number>, { id }: StoredJob) {
    this.#uses = uses;
    this.#work = work;
    this.#running = running;
    this.#id = id;
  }

  readonly step = async (signal: AbortSignal): Promise<number | undefined> => {
    const { catalog, databases, directory } = this.#uses;
    await catalog.catchUp();
    const { task, unended } = await this.#read();
    if (!task) return undefined;
    const { spec, progress, stored } = task;
    if (spec.view && !databases.withId(this.#id)) return this.#outliveView();
    const [next] = unended;
    if (next?.status === 'RUNNING') await this.#change((tx) => this.#abandon(tx, task, next));
    else if (next && !directory.current.accounts.has(stored.owner_id ?? -1)) {
      await this.#change((tx) => endRun(tx, next, 'FAILED', OWNER_DROPPED));
      this.#pauseCommits(true);
      if (!spec.view) throw new JobObsoleteError(OWNER_DROPPED);
    } else if (next) {
      if (!(await this.#runInTurn(task, next, signal))) return POLL_MS;
    } else if (!spec.view && progress.dueAtMs === undefined) {
      await updateJob(catalog, stored, { status: 'FINISHED', message: '' });
      return undefined;
    } else if (progress.isPaused || !(await this.#requestIfDue(task, signal))) {
      // All tasks wake together, and so share one look at the catalog.
      return POLL_MS - (Date.now() % POLL_MS);
    }
    return 0;
  };

  async #read(): Promise<{ task: Task | undefined; unended: Run[] }> {
    const { catalog } = this.#uses;
    const revision = catalog.revisionOf(taskTopic(this.#id));
    if (this.#known?.revision !== revision) {
      this.#known = await catalog.read(async (tx) => ({
        revision,
        task: await readTask(tx, this.#id),
        unended: await runsOf(tx, this.#id, 'unended'),
      }));
    }
    return this.#known;
  }

  #change<T>(work: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    this.#known = undefined;
    return this.#uses.catalog.write([], work);
  }

  /** A dropped view can be recovered for as long as the catalog has its row. */
  async #outliveView(): Promise<number | undefined> {
    const { catalog } = this.#uses;
    const row = await catalog.read((tx) => tx.selectFrom('tables').select('id').where('id', '=', this.#id).execute());
    if (row.length > 0) return RETRY_WITHIN_MS;
    await catalog.write([jobsTopic(TASK)], (tx) => tx.deleteFrom('jobs').where('id', '=', this.#id).execute());
    return undefined;
  }

  /** A statement is never tried twice. A refresh does only what is left, so it is. */
  async #abandon(tx: CatalogTransaction, { spec }: Task, run: Run): Promise<void> {
    if ((await endRun(tx, run, 'FAILED', INTERRUPTED)) && spec.view) {
      await requestRun(tx, this.#id, JSON.parse(run.request));
    }
  }

  async #requestIfDue(task: Task, signal: AbortSignal): Promise<boolean> {
    const isDue = ({ progress }: Task): boolean =>
      !progress.isPaused && progress.dueAtMs !== undefined && progress.dueAtMs <= Date.now();
    if (isDue(task)) {
      await this.#change(async (tx) => {
        const current = await readTask(tx, this.#id);
        if (!current || !isDue(current)) return;
        current.progress.dueAtMs = nextDueMs(current.spec.schedule, Date.now());
        await saveTask(tx, current);
        await requestRun(tx, this.#id, { cause: 'SYSTEM' });
      });
      return true;
    }
    if (task.spec.schedule.on !== 'commit' || !(await this.#isBehind(task, signal))) return false;
    await this.#change(async (tx) => {
      const current = await readTask(tx, this.#id);
      if (current && !current.progress.isPaused) await requestRun(tx, this.#id, { cause: 'COMMIT' });
    });
    return true;
  }

  async #isBehind(task: Task, signal: AbortSignal): Promise<boolean> {
    const { catalog, databases, jobs } = this.#uses;
    const watched = this.#watched;
    const isSame = (table: Table): boolean =>
      databases.withId(table.id) === table && catalog.revisionOf(topicOf(table)) <= (watched?.revision ?? 0);
    const isUnaltered = catalog.revisionOf(taskTopic(this.#id)) <= (watched?.revision ?? 0);
    if (Date.now() < this.#quietUntilMs || (isUnaltered && watched?.tables.every(isSame))) return false;
    const { revision } = catalog;
    this.#watched = undefined;
    try {
      const payer = { ...this.#payer(task), isRepeat: true };
      const { isBehind, tables } = await jobs.charge(payer, (execution) => this.#work.inspect(task, execution), signal);
      if (!isBehind) this.#watched = { revision, tables };
      return isBehind;
    } catch {
      signal.throwIfAborted();
      // The refresh meets the same failure, and records it.
      return true;
    }
  }

  #payer({ stored, spec }: Task): Payer {
    const { databases, directory, globalVariables } = this.#uses;
    const account = directory.current.accounts.get(stored.owner_id ?? -1);
    if (!account) throw new BulkheadError('BAD_ACCOUNT', OWNER_DROPPED);
    const view = databases.withId(this.#id);
    const name = `${quoteName(view?.database ?? '')}.${quoteName(view?.name ?? '')}`;
    const variables = globalVariables.current.with('sql_mode', spec.variables.sql_mode).withHints(hintsOf(spec));
    return {
      account,
      clientHost: spec.clientHost,
      sql: spec.statement?.sql ?? `REFRESH MATERIALIZED VIEW ${name}`,
      settings: { database: spec.database, variables, computeGroup: spec.computeGroup },
    };
  }

  /** False if its owner has too many running. Each would take one of their connections. */
  async #runInTurn(task: Task, run: Run, signal: AbortSignal): Promise<boolean> {
    const owner = task.stored.owner_id as number;
    if ([...this.#running.values()].filter((other) => other === owner).length >= MAX_RUNNING_TASKS_PER_USER) {
      return false;
    }
    this.#running.set(this, owner);
    await this.#run(task, run, signal).finally(() => this.#running.delete(this));
    return true;
  }

  async #run(task: Task, run: Run, signal: AbortSignal): Promise<void> {
    const { catalog, jobs } = this.#uses;
    let hasBegun = false;
    const work = async (execution: Execution): Promise<RunOutcome | undefined> => {
      hasBegun = await this.#change((tx) => beginRun(tx, run, execution.queryId));
      if (!hasBegun) return undefined;
      const { session } = execution;
      session.withCommit = async (tx) => {
        await requireRunning(tx, run);
        if (task.spec.statement) await endRun(tx, run, 'SUCCESS');
      };
      const stopWatching = jobs.every(TASK, POLL_MS, async () => {
        const status = (await catalog.read((tx) => readRun(tx, run.id)))?.status;
        if (status !== 'RUNNING' && status !== 'SUCCESS') session.running?.cancel(RUN_ENDED);
      });
      return this.#work.perform(task, run, execution).finally(stopWatching);
    };
    let outcome: RunOutcome | undefined;
    try {
      outcome = await jobs.charge(this.#payer(task), work, signal);
    } catch (error) {
      // The run stays as it is, for the next step or the next FE. It does not wait for an owner who is suspended.
      if (!(hasBegun || toBulkheadError(error).code === 'ACCESS_DENIED') || signal.aborted) throw error;
      this.#pauseCommits(true);
      await this.#change((tx) => endRun(tx, run, 'FAILED', messageOf(error)));
      return;
    }
    if (!outcome) return;
    this.#pauseCommits(false);
    await this.#change(async (tx) => {
      await endRun(tx, run, 'SUCCESS');
      const changes = { outcome: JSON.stringify(outcome) };
      await tx.updateTable('job_runs').set(changes).where('id', '=', run.id).execute();
    });
  }

  #pauseCommits(hasFailed: boolean): void {
    this.#failures = hasFailed ? this.#failures + 1 : 0;
    this.#quietUntilMs = Date.now() + Math.min(COMMIT_PAUSE_MS * 2 ** this.#failures, LONGEST_COMMIT_PAUSE_MS);
  }
}
