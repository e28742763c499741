import { setMaxListeners } from 'node:events';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import type { WarmUpProgress } from '../../../generated/cache.ts';
import { type StoredJob, updateJob } from '../../catalog/jobs.ts';
import type { Lake } from '../../query/lake/lake.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { Access } from '../../state/access/access.ts';
import { suspensionError } from '../../state/access/directory.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Shared } from '../../state/shared.ts';
import type { Placer } from '../../state/workload/choose.ts';
import { JobObsoleteError, type JobRunner } from '../runner.ts';
import { describeOverflow, type JobSpec, type RoundPlanner, refuseShortfall } from './round.ts';
import { runErrands } from './transfer.ts';
import type { FileSelection } from './wishes.ts';

const SAVE_EVERY_MS = 500;
/** A job that follows loads tries a failed round again after this long. */
const RETRY_AFTER_MS = 10_000;
/** A commit is stamped a little before it is visible, perhaps by another FE's clock. Warming twice costs nothing. */
const COMMIT_LAG_MS = 60_000;
const FOLLOW_EVERY_MS = 500;

export const WARM_UP = 'warm up';

/** Chunks are counted for the latest round, and bytes for all. Loads committed before `coveredUntilMs` are dealt with. */
export const NO_PROGRESS = { coveredUntilMs: 0, doneChunks: 0, totalChunks: 0, peerBytes: 0, storeBytes: 0 };

type Uses = Pick<Shared, 'catalog' | 'directory' | 'cluster' | 'databases' | 'rpc' | 'globalVariables'> & {
  rounds: RoundPlanner;
  jobs: JobRunner;
  placer: Placer;
  admission: Admission;
  lake: Lake;
};

/** An unfinished job, on the FE that runs the jobs. Each compute group is warmed by one job at a time. */
export class WarmUpJob {
  readonly lane: string;
  readonly firstDelayMs: number;
  readonly retryWithinMs: number | undefined;
  readonly #uses: Uses;
  readonly #job: StoredJob;
  readonly #spec: JobSpec;
  readonly #progress: typeof NO_PROGRESS;
  readonly #warmed = new WeakSet<DataFile>();
  #savedAtMs = 0;

  constructor(uses: Uses, job: StoredJob) {
    this.#uses = uses;
    this.#job = { ...job };
    this.#spec = JSON.parse(job.spec);
    this.#progress = JSON.parse(job.progress);
    const { sync, target } = this.#spec;
    this.lane = `${WARM_UP} ${target.id}`;
    if (sync.mode !== 'once')
      this.retryWithinMs = sync.mode === 'periodic' ? sync.intervalSeconds * 1000 : RETRY_AFTER_MS;
    // A round that a restart cut short starts again at once, and skips what it had brought in.
    this.firstDelayMs = job.finished_at_ms === null ? 0 : this.#delayAfter(job.started_at_ms ?? 0);
  }

  /** Runs one round, if there is anything to do. */
  readonly step = async (signal: AbortSignal): Promise<number | undefined> => {
    setMaxListeners(0, signal);
    const { mode } = this.#spec.sync;
    const startedAtMs = Date.now();
    // A rename reaches the mirrors of names and of grants one after the other.
    await this.#uses.catalog.catchUp();
    this.#checkOwner();
    const files = mode === 'event_driven' ? await this.#newFiles() : undefined;
    if (files?.length !== 0) {
      const message = await this.#runRound(startedAtMs, files, signal);
      for (const selection of files ?? []) for (const file of selection.files) this.#warmed.add(file);
      this.#progress.coveredUntilMs = startedAtMs;
      await this.#save(signal, {
        status: mode === 'once' ? 'FINISHED' : 'RUNNING',
        message,
        finished_at_ms: Date.now(),
      });
    } else if (this.#job.status === 'PENDING') await this.#save(signal, { status: 'RUNNING' });
    return mode === 'once' ? undefined : this.#delayAfter(startedAtMs);
  };

  #delayAfter(startedAtMs: number): number {
    const { sync } = this.#spec;
    return sync.mode === 'periodic' ? startedAtMs + sync.intervalSeconds * 1000 - Date.now() : FOLLOW_EVERY_MS;
  }

  /** A job works for its owner, so it ends when they could no longer start it. */
  #checkOwner(): void {
    const { directory, cluster, databases } = this.#uses;
    if (this.#job.owner_id === null) return;
    const owner = directory.current.accounts.get(this.#job.owner_id);
    if (!owner) throw new JobObsoleteError('The user who started the job was dropped');
    if (owner.suspension) throw suspensionError(owner);
    const access = new Access(owner);
    const groups = cluster.groups.filter(({ id }) => id === this.#spec.target.id || id === this.#spec.source?.id);
    const tables = [
      ...this.#spec.tables.flatMap(({ id }) => databases.withId(id) ?? []),
      ...(this.#spec.outside?.tables ?? []),
    ];
    const mayUse = groups.every(({ name }) => access.canUse('compute group', name));
    if (mayUse && tables.every(({ database, name }) => access.has('SELECT', database, name))) return;
    throw new JobObsoleteError('The user who started the job may no longer use its compute groups or read its tables');
  }

  #newFiles(): Promise<FileSelection[]> {
    const { source } = this.#spec;
    const sinceMs = Math.max(this.#job.created_at_ms, this.#progress.coveredUntilMs - COMMIT_LAG_MS);
    return this.#uses.rounds.filesOf(this.#spec, (file) => {
      const isNew = (file.committedAtMs ?? 0) >= sinceMs && !this.#warmed.has(file);
      return isNew && (source === undefined || file.writtenByGroupId === source.id);
    });
  }

  /** As the tables are now. Their deletes are read too, which a first query would otherwise wait for. */
  async #outsideFiles(signal: AbortSignal): Promise<FileSelection[]> {
    const { outside } = this.#spec;
    if (!outside) return [];
    return this.#asOwner(signal, async (_group, _ended, owner) => {
      if (!owner) throw new JobObsoleteError('The user who started the job was dropped');
      const execution = { ...owner, variables: owner.variables.with('time_zone', outside.timeZone) };
      const selections: FileSelection[] = [];
      for (const { database, name } of outside.tables) {
        const source = await this.#uses.lake.source(database, name, {}, execution);
        await source.opener?.open(source.files);
        selections.push({ source, files: (source.opener ?? source).files });
      }
      return selections;
    });
  }

  /** Gives what the round fell short of, which only FORCE allows. */
  async #runRound(startedAtMs: number, files: FileSelection[] | undefined, signal: AbortSignal): Promise<string> {
    this.#progress.doneChunks = 0;
    await this.#save(signal, { status: 'RUNNING', started_at_ms: startedAtMs, finished_at_ms: null });
    const { errands, shortfall } = await this.#uses.rounds.planRound(
      this.#spec,
      signal,
      files,
      await this.#outsideFiles(signal),
    );
    refuseShortfall(this.#spec, shortfall);
    this.#progress.totalChunks = errands.reduce((sum, { chunks }) => sum + chunks.length, 0);
    await this.#save(signal);
    let refused = 0;
    const report = (progress: WarmUpProgress): void => {
      refused += progress.refusedChunks;
      this.#advance(progress, signal);
    };
    const [overflowed] = await this.#asOwner(signal, (group, ended) =>
      runErrands(this.#uses.rpc, errands, ended, report, group),
    );
    const unstored = `${refused} column chunks were not kept: the cache is too small, or its disk refuses writes`;
    const lacking = shortfall || (overflowed && describeOverflow(overflowed)) || (refused > 0 ? unstored : '');
    refuseShortfall(this.#spec, lacking);
    return lacking;
  }

  /** Runs `work` in the owner's workload group, or at the lowest priority if they have none in the target. */
  #asOwner<T>(
    signal: AbortSignal,
    work: (workloadGroup: string, ended: AbortSignal, owner?: Execution) => Promise<T>,
  ): Promise<T> {
    const { directory, cluster, globalVariables, jobs, placer, admission } = this.#uses;
    const { target, caller } = this.#spec;
    const account = directory.current.accounts.get(this.#job.owner_id ?? -1);
    const computeGroup = cluster.groups.find(({ id }) => id === target.id);
    if (!account || !caller) return work(BACKGROUND_GROUP, signal);
    const settings = { computeGroup, variables: globalVariables.current.with('workload_group', caller.workloadGroup) };
    const payer = { account, clientHost: caller.clientHost, sql: `WARM UP JOB ${this.#job.id}`, settings };
    return jobs.charge(payer, async (execution) => {
      const cancel = (): void => execution.session.running?.cancel(signal.reason);
      signal.throwIfAborted();
      signal.addEventListener('abort', cancel);
      try {
        const slot = placer.guess(execution.session) && (await admission.takeSlot(execution));
        return await work(slot?.workloadGroup ?? BACKGROUND_GROUP, execution.signal, execution);
      } finally {
        signal.removeEventListener('abort', cancel);
      }
    });
  }

  #advance({ chunks, refusedChunks, peerBytes, storeBytes }: WarmUpProgress, signal: AbortSignal): void {
    this.#progress.doneChunks += chunks - refusedChunks;
    this.#progress.peerBytes += peerBytes;
    this.#progress.storeBytes += storeBytes;
    // The round's last save reports a catalog that is out of reach.
    if (Date.now() - this.#savedAtMs >= SAVE_EVERY_MS) this.#save(signal).catch(() => {});
  }

  async #save(signal: AbortSignal, changes: Partial<StoredJob> = {}): Promise<void> {
    signal.throwIfAborted();
    this.#savedAtMs = Date.now();
    Object.assign(this.#job, changes);
    await updateJob(this.#uses.catalog, this.#job, { ...changes, progress: JSON.stringify(this.#progress) });
  }
}
