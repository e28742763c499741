/** One try at writing a group's rows into one file, and committing it. */
import { randomUUID } from 'node:crypto';
import { BulkheadError } from '../../../common/errors.ts';
import { isInlineKey } from '../../../common/file-keys.ts';
import { shareOf } from '../../../common/fragment-stats.ts';
import { Stop } from '../../../common/stop.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { LabelTakenError, labelHolders, type NewJob, recordEndedJobs } from '../../catalog/load-jobs.ts';
import { topicOf } from '../../catalog/table-files.ts';
import { discardUploads } from '../../catalog/thinning.ts';
import { Activity } from '../../state/admission/activity.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import { type Committer, changeOf } from '../commit.ts';
import type { RowWriter, Written } from '../write-rows.ts';
import { storedRowsOf, type Writer } from './writer.ts';

export interface AttemptUses extends Pick<Shared, 'catalog'> {
  writer: Pick<RowWriter, 'writeRows'>;
  committer: Pick<Committer, 'commit'>;
}

/** A killed writer stays in a group that ends within this, so that the others need not start again. */
const KILL_DELAY_MS = 100;

const STOPPED = new BulkheadError('CANCELLED', 'The group has ended');

const jobsOf = (writers: readonly Writer[]): NewJob[] => writers.flatMap(({ write }) => write.job ?? []);

/** The latest writer's, so that its time lies within every writer's statement, but ended by none of them. */
function sharedExecution({ execution }: Writer, signal: AbortSignal, inline: Execution['inline']): Execution {
  const activity = new Activity('insert');
  activity.placement = execution.activity.placement;
  // Each writer holds a slot already.
  activity.slot = () => {};
  const session = { ...execution.session, transaction: undefined };
  return { ...execution, session, activity, signal, inline, queryId: randomUUID() };
}

export class Attempt {
  /** Once it is set, an error need not mean that nothing was written. */
  isCommitting = false;
  readonly #uses: AttemptUses;
  readonly #writers: readonly Writer[];
  readonly #last: Writer;
  readonly #stop = new Stop();
  readonly #execution: Execution;
  #killTimer: NodeJS.Timeout | undefined;

  /** No two of `writers` have one label. */
  constructor(uses: AttemptUses, writers: readonly Writer[], inline: Execution['inline']) {
    this.#uses = uses;
    this.#writers = writers;
    this.#last = writers.at(-1) as Writer;
    this.#execution = sharedExecution(this.#last, this.#stop.signal, inline);
  }

  /** Those who are not settled afterwards have had nothing committed, and are to try again. It throws for them all. */
  async run(): Promise<void> {
    for (const writer of this.#writers) writer.onAbort = () => this.#noteKill();
    try {
      if (await this.#refuseTakenLabels()) return;
      const written = await this.#write();
      if (!this.#refuseBadRows(written)) return await this.#commit(written);
      // Or one client with a bad row in each load would leave a day of everyone's files. If this fails, they wait that day.
      if (this.#writers.length > 1 && written.files.some(({ key }) => !isInlineKey(key))) {
        this.#uses.catalog.write([], (tx) => discardUploads(tx, written.files)).catch(() => {});
      }
    } catch (error) {
      const wasStopped = this.#stop.aborted && (!this.isCommitting || error === STOPPED);
      // The next try finds out whose label it is.
      if (!wasStopped && !(error instanceof LabelTakenError)) throw error;
    } finally {
      clearTimeout(this.#killTimer);
      for (const writer of this.#writers) writer.onAbort = undefined;
      this.#stop.abort(STOPPED);
    }
  }

  #noteKill(): void {
    const stop = (): void => this.#stop.abort(STOPPED);
    if (this.#writers.every(({ execution }) => execution.signal.aborted)) stop();
    else this.#killTimer ??= setTimeout(stop, KILL_DELAY_MS);
  }

  async #refuseTakenLabels(): Promise<boolean> {
    const jobs = jobsOf(this.#writers);
    if (jobs.length === 0) return false;
    const holders = await this.#uses.catalog.read((tx) => labelHolders(tx, jobs));
    for (const holder of holders) {
      this.#writers.find(({ write }) => write.job?.label === holder.label)?.settle(new LabelTakenError(holder));
    }
    return holders.length > 0;
  }

  async #write(): Promise<Written> {
    const writers = this.#writers;
    const { table, shape, job } = this.#last.write;
    const rows = shape.rowsOf(
      writers.map(({ write }) => write.text),
      this.#execution,
    );
    const badRows = writers.length > 1 || job?.description.maxFilterRatio ? 'SKIP' : 'COUNT';
    const startMs = Date.now();
    try {
      return await this.#uses.writer.writeRows(table, { ...rows, badRows }, this.#execution);
    } finally {
      const { backends, usage } = this.#execution.activity;
      const allBytes = writers.reduce((sum, { bytes }) => sum + bytes, 0);
      for (const { execution, outcome, bytes } of writers) {
        outcome.writeMs += Date.now() - startMs;
        for (const address of backends) execution.activity.backends.add(address);
        execution.activity.runs.set(this, shareOf(usage, bytes / allBytes));
      }
    }
  }

  /** True unless the files can be committed, since they hold no row of a writer that has failed. */
  #refuseBadRows({ parts = [] }: Written): boolean {
    let isSpoilt = false;
    for (const [index, writer] of this.#writers.entries()) {
      const counts = parts[index] as (typeof parts)[number];
      writer.outcome.counts = counts;
      const refusal = counts.badRows > 0 && writer.write.refusal(counts);
      if (!refusal) continue;
      writer.settle(refusal);
      isSpoilt ||= storedRowsOf(counts) > 0;
    }
    return isSpoilt || this.#writers.every(({ isSettled }) => isSettled);
  }

  async #commit(written: Written): Promise<void> {
    const writers = this.#writers.filter(({ isSettled }) => !isSettled);
    const labelled = writers.filter(({ write }) => write.job);
    const { table, shape } = this.#last.write;
    let firstJobId = 0;
    const alongside = async (tx: CatalogTransaction): Promise<void> => {
      const jobs = labelled.map(({ write, outcome: { counts } }) => {
        const { badRows, unselectedRows } = counts;
        const progress = { percent: 100, loadedRows: storedRowsOf(counts), badRows, unselectedRows };
        return { ...(write.job as NewJob), progress, createdAtMs: this.#last.execution.startedAtMs };
      });
      if (jobs.length > 0) firstJobId = await recordEndedJobs(tx, jobs, [topicOf(table)]);
    };
    const users = new Set(writers.map(({ execution }) => execution.session.account.name));
    const changes = [changeOf(table, shape.operation, written)];
    const startMs = Date.now();
    this.isCommitting = true;
    await this.#uses.committer.commit(changes, this.#execution, {
      alongside,
      userName: [...users].join(', '),
      isSmall: true,
      inline: this.#execution.inline?.files,
    });
    for (const [index, { outcome }] of labelled.entries()) outcome.jobId = firstJobId + index;
    for (const { outcome, settle } of writers) {
      outcome.commitMs = Date.now() - startMs;
      settle();
    }
  }
}
