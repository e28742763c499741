import type { Counter } from 'prom-client';
import { BulkheadError, type ErrorCode, messageOf } from '../../../common/errors.ts';
import { counter } from '../../../common/metrics.ts';
import { type InlineFile, readInlineFile } from '../../catalog/inline-files.ts';
import { LabelTakenError, type NewJob, recordEndedJobs } from '../../catalog/load-jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { VariableName } from '../../state/session/variable-table.ts';
import type { Variables } from '../../state/session/variables.ts';
import type { Shared } from '../../state/shared.ts';
import { checkKeyOf, withholdFigures } from '../row-policy.ts';
import { Attempt, type AttemptUses } from './attempt.ts';
import { InlinePolicy } from './inline-policy.ts';
import { Lane } from './lane.ts';
import { laneLimitsOf } from './settings.ts';
import { noOutcome, type Outcome, type SmallWrite, type Writer } from './writer.ts';

/** Those that bear on what a write stores, or on its limits. */
const WRITE_VARIABLES: VariableName[] = [
  'time_zone',
  'sql_mode',
  'exec_mem_limit',
  'enable_spill',
  'spill_mode',
  'disable_file_cache',
  'enable_unique_key_partial_update',
  'partial_update_new_key_behavior',
];

export const writeSettingsOf = memoize((variables: Variables): string =>
  JSON.stringify(WRITE_VARIABLES.map((name) => variables.get(name))),
);

/** One writer's text can cause these, and after them nothing has been committed. */
const OWN_FAULTS: ErrorCode[] = ['BAD_DATA', 'BAD_VALUE', 'OUT_OF_RANGE', 'LIMIT_EXCEEDED', 'MEMORY_LIMIT', 'CONFLICT'];

function mayBeOnesFault(error: unknown, isCommitting: boolean): boolean {
  if (!(error instanceof BulkheadError)) return false;
  // A commit gives INVALID for a table that was dropped, which every half would find anew.
  return OWN_FAULTS.includes(error.code) || (error.code === 'INVALID' && !isCommitting);
}

/** A second writer with a label waits to see what becomes of the first. */
function firstOfEachLabel(writers: readonly Writer[]): Writer[] {
  const labels = new Set<string>();
  return writers.filter(({ write: { job } }) => !job || (!labels.has(job.label) && labels.add(job.label)));
}

interface Uses extends AttemptUses, Pick<Shared, 'registry' | 'tableFiles'> {
  admission: Pick<Admission, 'takeSlot' | 'giveWay'>;
}

/** Small writes that come together share one file and one commit, if they are alike and the same groups pay for them. */
export class GroupCommit {
  readonly #uses: Uses;
  readonly #lanesOf = memoize((_: Table) => new Map<string, Lane<Writer>>());
  readonly #uncommitted = new Set<Map<string, InlineFile>>();
  readonly #inlinePolicy: InlinePolicy;
  readonly #groups: Counter;
  readonly #writes: Counter;

  constructor(uses: Uses) {
    this.#uses = uses;
    this.#inlinePolicy = new InlinePolicy(uses.tableFiles);
    const groups = 'Groups of small INSERTs or Stream Loads that were written together';
    this.#groups = counter(uses.registry, 'bulkhead_fe_group_commits_total', groups);
    this.#writes = counter(uses.registry, 'bulkhead_fe_group_commit_writes_total', 'The writes in those groups');
  }

  /** Ends once the rows are durable and visible. `outcome` is filled in as it goes. */
  async write<Text>(write: SmallWrite<Text>, execution: Execution, outcome = noOutcome()): Promise<Outcome> {
    try {
      await this.#uses.admission.takeSlot(execution);
      execution.signal.throwIfAborted();
      await this.#join(write, execution, outcome);
      // The whole group ends at once, and its replies would be one long step.
      await this.#uses.admission.giveWay(execution);
      return outcome;
    } catch (error) {
      if (write.job) await this.recordFailure(write.job, error, outcome);
      throw error;
    }
  }

  /** For a BE, which may read one before its commit, to merge it into a key table. */
  async inlineFile(key: string): Promise<Buffer> {
    const uncommitted = [...this.#uncommitted].find((files) => files.has(key))?.get(key)?.contents;
    const contents = uncommitted ?? (await this.#uses.catalog.read((tx) => readInlineFile(tx, key)));
    if (contents) return contents;
    throw new BulkheadError('STORAGE', 'there is no such file');
  }

  #join(write: SmallWrite, execution: Execution, outcome: Outcome): Promise<void> {
    const lane = this.#laneFor(write, execution);
    const { signal } = execution;
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        lane.remove(writer);
        if (writer.onAbort) writer.onAbort();
        else settle(signal.reason);
      };
      const settle = (error?: unknown): void => {
        writer.isSettled = true;
        signal.removeEventListener('abort', leave);
        if (error) reject(error);
        else resolve();
      };
      const writer: Writer = { write, bytes: write.bytes, execution, outcome, isSettled: false, settle };
      signal.addEventListener('abort', leave);
      withholdFigures(write.table, execution);
      lane.add(writer);
    });
  }

  #laneFor({ table, shape }: SmallWrite, { activity: { placement }, variables, access }: Execution): Lane<Writer> {
    const lanes = this.#lanesOf(table);
    const settings = `${writeSettingsOf(variables)} ${checkKeyOf(table, access)}`;
    const key = `${placement?.computeGroup.id} ${placement?.group.id} ${settings} ${shape.key}`;
    const known = lanes.get(key);
    if (known) return known;
    const run = (group: Writer[]): Promise<void> => {
      this.#groups.inc();
      this.#writes.inc(group.length);
      const { globals } = (group[0] as Writer).execution;
      return this.#settle(group, this.#inlinePolicy.maxBytesFor(table, lane.taken, globals));
    };
    const lane: Lane<Writer> = new Lane(laneLimitsOf(table), run, () => lanes.delete(key));
    lanes.set(key, lane);
    return lane;
  }

  /** A failure that may be one writer's is narrowed down by halves, in their order. */
  async #settle(group: readonly Writer[], inlineBytes: number): Promise<void> {
    for (;;) {
      for (const { execution, settle } of group) if (execution.signal.aborted) settle(execution.signal.reason);
      const writers = firstOfEachLabel(group.filter(({ isSettled }) => !isSettled));
      if (writers.length === 0) return;
      const inline = inlineBytes > 0 ? { maxBytes: inlineBytes, files: new Map() } : undefined;
      const attempt = new Attempt(this.#uses, writers, inline);
      if (inline) this.#uncommitted.add(inline.files);
      try {
        await attempt.run();
      } catch (error) {
        if (writers.length > 1 && mayBeOnesFault(error, attempt.isCommitting)) {
          await this.#settle(writers.slice(0, writers.length >> 1), inlineBytes);
          await this.#settle(writers.slice(writers.length >> 1), inlineBytes);
        } else {
          for (const { settle } of writers) settle(error);
        }
      } finally {
        if (inline) this.#uncommitted.delete(inline.files);
      }
    }
  }

  /** For SHOW LOAD alone, since it held no label. A commit whose answer was lost shows here as that label's holder. */
  async recordFailure(job: NewJob, error: unknown, outcome: Outcome): Promise<void> {
    if (error instanceof LabelTakenError) return;
    const { badRows, unselectedRows } = outcome.counts;
    const progress = { percent: 0, loadedRows: 0, badRows, unselectedRows };
    const failed = { ...job, progress, createdAtMs: Date.now(), error: messageOf(error) };
    try {
      outcome.jobId = await this.#uses.catalog.write([], (tx) => recordEndedJobs(tx, [failed]));
    } catch (later) {
      if (later instanceof LabelTakenError) throw later;
    }
  }
}
