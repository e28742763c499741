import { BulkheadError, invalid, messageOf } from '../../common/errors.ts';
import { MAX_LABEL_LENGTH } from '../../common/limits.ts';
import type { CatalogTransaction } from '../catalog/catalog.ts';
import type { Change } from '../catalog/change.ts';
import { advanceJob, beginJob, cancelJobs, type JobProgress, type NewJob } from '../catalog/load-jobs.ts';
import type { Table } from '../catalog/table.ts';
import { addChange, letWait } from '../catalog/waiting-loads.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Session } from '../state/session/session.ts';
import type { Shared } from '../state/shared.ts';
import { nothingWritten, type RowCounts, type Written } from '../write/write-rows.ts';
import type { JobRunner } from './runner.ts';

export const LOAD = 'load';
const REPORT_PERIOD_MS = 1000;

export interface JobRequest extends Pick<NewJob, 'label' | 'type'> {
  /** All in one database. */
  tables: readonly Table[];
  comment?: string;
  maxFilterRatio?: number;
}

type Uses = Pick<Shared, 'catalog' | 'frontendAddress'> & { jobs: Pick<JobRunner, 'start' | 'every'> };

export function checkLabel(label: string): void {
  if (label.length <= MAX_LABEL_LENGTH && /^[\p{L}\p{N}_:.-]+$/u.test(label)) return;
  throw invalid(`A label is 1 to ${MAX_LABEL_LENGTH} letters, digits and any of - _ : .`);
}

export function newJob(
  { label, type, tables, comment = '', maxFilterRatio = 0 }: JobRequest,
  { session: { account, computeGroup }, variables }: Pick<Execution, 'session' | 'variables'>,
  frontend: string,
): NewJob {
  checkLabel(label);
  const description = {
    user: account.name,
    tables: tables.map(({ name }) => name),
    comment,
    timeoutSeconds: variables.get('insert_timeout'),
    maxFilterRatio,
    computeGroupId: computeGroup?.id,
  };
  return { label, type, description, database: (tables[0] as Table).database, frontend, owner_id: account.id };
}

/** Rows that `where` left out count for nothing. */
export function tooManyBadRows(counts: RowCounts, maxFilterRatio: number): BulkheadError | undefined {
  const { badRows: bad, totalRows, unselectedRows, badRowMessages } = counts;
  const considered = totalRows - unselectedRows;
  if (bad === 0 || bad / considered <= maxFilterRatio) return undefined;
  const found = `too many filtered rows: ${bad} of ${considered} are bad, and max_filter_ratio is ${maxFilterRatio}`;
  return new BulkheadError('BAD_VALUE', `Nothing was loaded; ${found}. ${badRowMessages[0]}`);
}

/** A labelled load that this FE runs. */
export class LoadJob {
  readonly id: number;
  readonly #label: string;
  readonly #uses: Uses;
  readonly #parts: Written[] = [];
  /** How much of the input has been read, from 0 to 1. */
  share: () => number = () => 0;

  private constructor(id: number, label: string, uses: Uses) {
    this.id = id;
    this.#label = label;
    this.#uses = uses;
  }

  /** Throws LabelTakenError unless the label is free. */
  static async begin(
    uses: Uses,
    request: JobRequest,
    execution: Pick<Execution, 'session' | 'variables'>,
  ): Promise<LoadJob> {
    const job = newJob(request, execution, uses.frontendAddress);
    let begun: LoadJob | undefined;
    try {
      return await uses.catalog.write([], async (tx) => {
        begun = new LoadJob(await beginJob(tx, job), job.label, uses);
        return begun;
      });
    } catch (error) {
      // The commit may have happened with only its answer lost.
      await begun?.fail(error);
      throw error;
    }
  }

  /** For one write of the job to fill in. */
  newPart(): Written {
    const part = nothingWritten();
    this.#parts.push(part);
    return part;
  }

  total(count: 'loadedRows' | 'totalRows' | 'badRows' | 'unselectedRows'): number {
    return this.#parts.reduce((sum, part) => sum + part[count], 0);
  }

  get badRowMessages(): string[] {
    return this.#parts.flatMap((part) => part.badRowMessages);
  }

  get counts(): RowCounts {
    return {
      totalRows: this.total('totalRows'),
      badRows: this.total('badRows'),
      unselectedRows: this.total('unselectedRows'),
      badRowMessages: this.badRowMessages,
    };
  }

  checkBadRows(maxFilterRatio: number): void {
    const refusal = tooManyBadRows(this.counts, maxFilterRatio);
    if (refusal) throw refusal;
  }

  /** Reports progress while `work` runs, and ends the statement if the job is cancelled. `work` must call `finish`. */
  async run<T>(session: Session, work: () => Promise<T>): Promise<T> {
    let { running } = session;
    const report = (): Promise<void> =>
      this.#uses.catalog
        .write([], (tx) => advanceJob(tx, this.id, 'LOADING', this.#progress()))
        .catch((error: BulkheadError) => (error.code === 'CANCELLED' ? running?.cancel(error) : undefined));
    const stopReports = this.#uses.jobs.every(LOAD, REPORT_PERIOD_MS, report);
    try {
      return await work();
    } catch (error) {
      // A report that found the job ended by this failure would put "cancelled" in the place of its cause.
      running = undefined;
      await this.fail(error);
      throw error;
    } finally {
      stopReports();
    }
  }

  /** For the transaction that commits the job's files. */
  readonly finish = (tx: CatalogTransaction): Promise<void> =>
    advanceJob(tx, this.id, 'FINISHED', { ...this.#progress(), percent: 100 });

  /** In the place of a commit: keeps the change in the catalog, for the client to commit before then. */
  prepare(change: Change, untilMs: number): Promise<void> {
    return this.#uses.catalog.write([], async (tx) => {
      await letWait(tx, this.id, ['PENDING', 'LOADING'], {
        state: 'PRECOMMITTED',
        untilMs,
        progress: this.#progress(),
      });
      await addChange(tx, this.id, change, untilMs);
    });
  }

  /** Frees the label. While the catalog is away it keeps trying, since nothing else would while this FE lives. */
  async fail(error: unknown): Promise<void> {
    const progress = { ...this.#progress(), loadedRows: 0 };
    // If its beginning was never committed, another job may have its id.
    const own = { id: this.id, label: this.#label };
    const cancel = (tx: CatalogTransaction) => cancelJobs(tx, messageOf(error), progress).where((all) => all.and(own));
    const step = () => this.#uses.catalog.write([], (tx) => cancel(tx).execute()).then(() => undefined);
    await step().catch(() => this.#uses.jobs.start({ kind: LOAD, retryWithinMs: REPORT_PERIOD_MS, step }));
  }

  #progress(): JobProgress {
    return {
      percent: Math.min(99, Math.floor(this.share() * 100)),
      loadedRows: this.total('loadedRows'),
      badRows: this.total('badRows'),
      unselectedRows: this.total('unselectedRows'),
    };
  }
}
