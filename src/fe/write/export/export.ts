import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BulkheadError, toBulkheadError } from '../../../common/errors.ts';
import { MAX_EXPORTED_FILE_BYTES, MAX_EXPORTED_FILES } from '../../../common/limits.ts';
import { type DraftFile, ExportsService, type ExportTarget } from '../../../generated/export.ts';
import type { FragmentReply } from '../../../generated/fragment.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { underLease } from '../../catalog/leases.ts';
import { splitsOf } from '../../planner/splits.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Dispatcher } from '../../query/run-plan.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Destination } from './destination.ts';
import { fileRows } from './file-columns.ts';

export interface ExportUses {
  admission: Admission;
  catalog: Catalog;
  dispatcher: Dispatcher;
}

export interface ExportTotals {
  files: number;
  rows: number;
  bytes: number;
  /** A pattern that matches all its files, and no others. */
  url: string;
}

/** A statement that has failed waits no longer for its drafts to go. */
const AWAIT_ABANDON_MS = 3000;
const NEVER = new AbortController().signal;

/**
 * Two exports that replace the same files at once would each delete the other's, and leave none. One prefix may lie
 * inside another, so all in a top folder take turns.
 */
function leaseOfReplacing(root: string, { store, prefix }: ExportTarget): string {
  const place = `${store?.s3?.endpoint ?? store?.hdfs?.nameNodes} ${root}/${prefix.slice(0, prefix.indexOf('/') + 1)}`;
  return `replacing ${hash('sha256', place, 'base64url')}`;
}

/** Call for each new draft. If each folder must have a single file, `folders` gathers them. */
function requireWithinLimits({ key }: DraftFile, count: number, folders: Set<string> | undefined): void {
  if (count > MAX_EXPORTED_FILES) {
    const remedy = 'make them larger, or have fewer folders';
    throw new BulkheadError('LIMIT_EXCEEDED', `An export writes at most ${MAX_EXPORTED_FILES} files; ${remedy}`);
  }
  if (folders && folders.add(key.slice(0, key.lastIndexOf('/') + 1)).size < count) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A 'single' file has at most ${MAX_EXPORTED_FILE_BYTES / 2 ** 30} GB`);
  }
}

/** One try at an export: `check`, `write`, and then `publish`. No reader sees a file before that. */
export class Export {
  readonly #uses: ExportUses;
  readonly #destination: Destination;
  readonly #execution: Execution;
  readonly #target: ExportTarget;
  #workloadGroup: string | undefined;
  /** Set if there may be drafts that are not to be published. It has those that are known. */
  #leftOver: DraftFile[] | undefined;

  /** `id` is that of the statement which writes the drafts. */
  constructor(uses: ExportUses, destination: Destination, execution: Execution, id = execution.queryId) {
    this.#uses = uses;
    this.#destination = destination;
    this.#execution = execution;
    this.#target = { ...destination.target, id };
  }

  /** Call once the query has been bound, since its tables may choose the workload group. */
  check(): Promise<void> {
    return this.#step('check', [], this.#execution.signal);
  }

  /** Gives the drafts of all the rows, or fails and leaves none. `onFile` is told what share of them is done. */
  async write(bound: BoundQuery, onFile?: (share: number) => void): Promise<DraftFile[]> {
    const { layout, isSingle } = this.#destination;
    const { query, sink } = fileRows(bound, this.#destination);
    const planned = await planBoundQuery(query, this.#execution);
    const plan = { ...planned, options: { ...planned.options, spreadsResult: !isSingle } };
    const mostRows = plan.sources.reduce((most, source) => Math.max(most, splitsOf(source).rowCount), 1);
    const fileSink = { ...layout, ...sink, target: this.#target, share: 0 };
    let drafts: DraftFile[] = [];
    let [tries, rows] = [0, 0];
    const unwanted: DraftFile[] = [];
    const folders = isSingle ? new Set<string>() : undefined;
    const startAfresh = (): void => {
      folders?.clear();
      unwanted.push(...drafts);
      [drafts, tries, rows] = [[], tries + 1, 0];
    };
    const take = ({ written }: FragmentReply): void => {
      if (!written?.draft) return;
      requireWithinLimits(written.draft, drafts.push(written.draft), folders);
      rows += written.draft.rowCount;
      // The share would tell how many rows a policy hides.
      if (!this.#execution.activity.isRestricted) onFile?.(Math.min(1, rows / mostRows));
    };
    try {
      await this.#uses.dispatcher.runPlan(plan, this.#execution, { fileSink }, take, { onPlaced: startAfresh });
      this.#execution.signal.throwIfAborted();
    } catch (error) {
      // After a failure of the store, there is little use in asking it for drafts that nobody has heard of.
      const mayHaveDrafts = drafts.length + unwanted.length > 0 || toBulkheadError(error).code !== 'STORAGE';
      if (tries > 0 && mayHaveDrafts) await this.abandon([...unwanted, ...drafts]);
      throw error;
    }
    // Each BE with no rows has written an empty file, and one is wanted only if all have.
    const isWanted = (draft: DraftFile, index: number): boolean => (rows > 0 ? draft.rowCount > 0 : index === 0);
    const wanted = drafts.filter(isWanted);
    if (tries > 1 || wanted.length < drafts.length) {
      this.#leftOver = [...unwanted, ...drafts.filter((draft, index) => !isWanted(draft, index))];
    }
    return wanted;
  }

  /** Nothing cancels it, so that the files are never left half published. It may be repeated. */
  async publish(drafts: DraftFile[]): Promise<ExportTotals> {
    const { root, partitionBy, layout } = this.#destination;
    const { prefix, id, replaces } = this.#target;
    const url = `${root}/${prefix}${'*/'.repeat(partitionBy.length)}${id}_*${layout.extension}`;
    const publish = (): Promise<void> => this.#step('publish', drafts, NEVER);
    try {
      // Before its turn, or it could wait there for the slot of one that waits behind it.
      await this.#admit();
      await (replaces ? underLease(this.#uses.catalog, leaseOfReplacing(root, this.#target), publish) : publish());
    } catch (error) {
      const { code, message } = toBulkheadError(error);
      throw code === 'STORAGE' ? error : new BulkheadError(code, `${message}. Files at ${url} may lack some rows`);
    }
    if (this.#leftOver) await this.abandon([]);
    const total = (field: 'rowCount' | 'sizeBytes'): number => drafts.reduce((sum, draft) => sum + draft[field], 0);
    return { files: drafts.length, rows: total('rowCount'), bytes: total('sizeBytes'), url };
  }

  /** Discards these drafts, and all others of its id that a BE can find. It never fails. */
  async abandon(drafts: DraftFile[]): Promise<void> {
    const abandoning = this.#step('abandon', [...drafts, ...(this.#leftOver ?? [])], NEVER).catch(() => {});
    await Promise.race([abandoning, sleep(AWAIT_ABANDON_MS, undefined, { ref: false })]);
  }

  async #step(name: keyof typeof ExportsService, drafts: DraftFile[], signal: AbortSignal): Promise<void> {
    const request = { target: this.#target, workloadGroup: await this.#admit(), drafts };
    await this.#uses.dispatcher.callBackend(ExportsService[name], request, this.#execution, { signal });
  }

  async #admit(): Promise<string> {
    this.#workloadGroup ??= (await this.#uses.admission.takeSlot(this.#execution)).workloadGroup;
    return this.#workloadGroup;
  }
}
