import { coalesce } from '../../../common/coalesce.ts';
import { BulkheadError, toBulkheadError } from '../../../common/errors.ts';
import { MAX_EXPORT_TRIES } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { isActive, type StoredJob, storedJob } from '../../catalog/jobs.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import type { Secrets } from '../../state/secrets.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import type { Destination } from '../../write/export/destination.ts';
import { Export, type ExportTotals, type ExportUses } from '../../write/export/export.ts';
import { type JobRunner, type Payer, STOPPING } from '../runner.ts';
import { type ExportRecord, endExport, exportOf, type Progress } from './spec.ts';

/** Reading a statement is the work of the layer of statements, which supplies this. */
export type ReadExport = (
  sql: string,
  execution: Execution,
) => { destination: Destination; bind(): Promise<BoundQuery> };

interface Uses extends ExportUses, Pick<Shared, 'directory' | 'globalVariables'> {
  jobs: JobRunner;
  secrets: Secrets;
}

const SUPERSEDED = new BulkheadError('CANCELLED', 'The export was cancelled, or another frontend has taken it over');

/** An EXPORT TABLE, on the FE that runs them. Each step tries all that is left of it. */
export class ExportJob {
  readonly retryWithinMs = 5000;
  /** A running one takes a connection of its owner's, so each user's wait for one another. */
  readonly lane: string;
  readonly #uses: Uses;
  readonly #read: ReadExport;
  readonly #id: number;
  /** The try whose record this FE may change. */
  #queryId: string | undefined;
  #isPublishing = false;

  constructor(uses: Uses, read: ReadExport, { id, owner_id }: StoredJob) {
    this.lane = `exports of ${owner_id}`;
    this.#uses = uses;
    this.#read = read;
    this.#id = id;
  }

  readonly step = async (signal: AbortSignal): Promise<undefined> => {
    const { catalog, jobs } = this.#uses;
    await catalog.catchUp();
    const stored = await catalog.read((tx) => storedJob(tx, this.#id));
    if (!stored || !isActive(stored)) return;
    const job = exportOf(stored);
    this.#queryId = job.progress.queryId;
    this.#isPublishing = job.progress.drafts !== undefined;
    const outcome = await (async () => jobs.charge(this.#payer(job), (own) => this.#run(job, own), signal))().then(
      (totals) => ({ totals }),
      (cause: unknown) => {
        const error = toBulkheadError(cause);
        const mayWait = Date.now() < stored.created_at_ms + job.spec.timeoutSeconds * 1000;
        // Some files may be out already, unless the store refused one and they were all taken back.
        const mayPass = this.#isPublishing
          ? error.code !== 'STORAGE'
          : error.code === 'UNAVAILABLE' || error === SUPERSEDED;
        if (signal.aborted || error === STOPPING || (mayPass && mayWait)) throw error;
        return { message: error.message };
      },
    );
    await this.#ifCurrent((tx, current) => endExport(tx, current, outcome));
  };

  #payer({ stored, spec }: ExportRecord): Payer {
    const { directory, globalVariables } = this.#uses;
    const account = directory.current.accounts.get(stored.owner_id ?? -1);
    if (!account) throw new BulkheadError('BAD_ACCOUNT', 'The user who started it has been dropped');
    const { database, sqlMode, hints, computeGroup, clientHost } = spec.session;
    const variables = globalVariables.current.with('sql_mode', sqlMode).withHints(hints);
    return { account, clientHost, sql: spec.sql, settings: { database, variables, computeGroup } };
  }

  async #run({ spec, progress }: ExportRecord, execution: Execution): Promise<ExportTotals> {
    const sql = await this.#uses.secrets.open(spec.sealed as string, spec.label);
    const { destination, bind } = this.#read(sql, execution);
    const earlier = progress.queryId && new Export(this.#uses, destination, execution, progress.queryId);
    if (earlier && progress.drafts) return earlier.publish(progress.drafts);

    const query = await bind();
    const own = new Export(this.#uses, destination, execution);
    await own.check();
    const { queryId } = execution;
    // From here on, an FE that still runs the earlier try cannot publish it.
    await this.#save((current) => {
      if (current.drafts) throw SUPERSEDED;
      return { queryId, tries: current.tries + 1, percent: 0 };
    });
    this.#queryId = queryId;
    if (earlier) await earlier.abandon([]);
    if (progress.tries >= MAX_EXPORT_TRIES) {
      throw new BulkheadError('LIMIT_EXCEEDED', `It was interrupted ${MAX_EXPORT_TRIES} times by the loss of a server`);
    }
    let percent = 0;
    const report = coalesce(() => this.#save(() => ({ percent })));
    const drafts = await own.write(query, (share) => {
      if (percent === Math.floor(share * 99)) return;
      percent = Math.floor(share * 99);
      report().catch(() => {});
    });
    await this.#save(() => ({ drafts })).catch(async (error: unknown) => {
      if (error === SUPERSEDED) await own.abandon(drafts);
      throw error;
    });
    this.#isPublishing = true;
    return own.publish(drafts);
  }

  /** If it is not known whether this was written, the next step finds out. */
  async #save(change: (current: Progress) => Partial<Progress>): Promise<void> {
    await this.#ifCurrent(async (tx, { stored, progress }) => {
      const changes = {
        status: 'RUNNING',
        message: '',
        progress: JSON.stringify({ ...progress, ...change(progress) }),
        started_at_ms: stored.started_at_ms ?? Date.now(),
      } as const;
      await tx.updateTable('jobs').set(changes).where('id', '=', this.#id).execute();
    }).catch((error: unknown) => {
      throw error === SUPERSEDED ? error : new BulkheadError('UNAVAILABLE', toBulkheadError(error).message);
    });
  }

  #ifCurrent(work: (tx: CatalogTransaction, job: ExportRecord) => Promise<void>): Promise<void> {
    return this.#uses.catalog.write([], async (tx) => {
      const stored = await storedJob(tx, this.#id);
      const job = stored && isActive(stored) ? exportOf(stored) : undefined;
      if (!job || job.progress.queryId !== this.#queryId) throw SUPERSEDED;
      await work(tx, job);
    });
  }
}
