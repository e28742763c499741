import type { Counter } from 'prom-client';
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_UNWRITTEN_HISTORY_BYTES } from '../../../common/limits.ts';
import { counter } from '../../../common/metrics.ts';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import { TextFormat } from '../../../generated/table.ts';
import { ConflictError } from '../../catalog/change.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { changeOfLayout } from '../../catalog/partitions/placement.ts';
import { QUERY_HISTORY, QUERY_HISTORY_DEFINITION } from '../../catalog/query-history.ts';
import type { Table } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { type HeldTexts, lengthOf } from '../../query/external/held-texts.ts';
import { textFiles, textSource } from '../../query/external/text-source.ts';
import { stringLiteral } from '../../sql/typing/literals.ts';
import { rootAccount } from '../../state/access/bootstrap.ts';
import type { Admission } from '../../state/admission/admission.ts';
import { type AuditLog, auditFolder } from '../../state/audit/audit-log.ts';
import type { Chunk } from '../../state/audit/held-records.ts';
import type { Executions } from '../../state/executions.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Session } from '../../state/session/session.ts';
import { Variables } from '../../state/session/variables.ts';
import type { Shared } from '../../state/shared.ts';
import { type Committer, changeOf } from '../../write/commit.ts';
import { rowsOfFiles } from '../../write/file-rows.ts';
import type { RowsToWrite, RowWriter, Written } from '../../write/write-rows.ts';
import { spool, unspool } from './spool.ts';

export const WRITE_HISTORY = 'write the query history';

/** Some 16,000 lookups. A batch's fixed steps cost as much as a thousand of its rows. */
const BATCH_BYTES = 8 * 1024 * 1024;
/** With the 25 s that statements get, it stays under the 30 s that a stopping FE is usually allowed. */
const LAST_WRITE_MS = 3000;
const DAY_MS = 86_400_000;

/** Nothing that SET GLOBAL has changed bears on how records are stored. */
const USUAL = { time_zone: '+00:00', disable_file_cache: true };

const VARIABLES = {
  background: new Variables({ ...USUAL, insert_timeout: 10, workload_group: BACKGROUND_GROUP }),
  // The background all but stops while a BE is busy, which is when the records matter most.
  overdue: new Variables({ ...USUAL, insert_timeout: 120 }),
};

type Priority = keyof typeof VARIABLES;

const isTimeout = (error: unknown): boolean => error instanceof BulkheadError && error.code === 'TIMEOUT';

const AS_NAMED = { fields: [], derived: [], precedingFilter: null, where: null };

interface Settings {
  dataDir: string;
  queryHistoryInterval: number;
}

type Uses = Pick<Shared, 'catalog' | 'databases' | 'tableFiles' | 'cluster' | 'directory' | 'globalVariables'> &
  Pick<Shared, 'frontendAddress' | 'registry' | 'log'> & {
    admission: Pick<Admission, 'takeSlot'>;
    audit: Pick<AuditLog, 'held'>;
    executions: Executions;
    heldTexts: HeldTexts;
    writer: Pick<RowWriter, 'writeRows'>;
    committer: Pick<Committer, 'commit'>;
  };

/** Loads this FE's lines of the audit log into the query history, each once, and drops the days that have expired. */
export class HistoryWriter {
  readonly #uses: Uses;
  readonly #settings: Settings;
  readonly #written: Counter;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #failedAtMs = Number.NEGATIVE_INFINITY;
  /** A batch whose commit was begun. An error leaves it unknown whether that took effect. */
  #doubtful: { chunkCount: number; written: Written } | undefined;

  constructor(uses: Uses, settings: Settings) {
    this.#uses = uses;
    this.#settings = settings;
    const help = 'Statements that were written to the query history';
    this.#written = counter(uses.registry, 'bulkhead_fe_history_written_total', help);
  }

  /** Call before any statement runs. */
  async open(): Promise<void> {
    const { audit, log } = this.#uses;
    try {
      for (const chunk of await unspool(auditFolder(this.#settings))) audit.held().enqueue(chunk);
    } catch (err) {
      log.error({ err }, 'cannot read the records that were kept for the query history');
    }
  }

  /** One step of the background job. */
  async step(signal: AbortSignal): Promise<void> {
    const { unwritten, unwrittenBytes } = this.#uses.audit.held();
    const dueBeforeMs = performance.now() - 1000 * this.#settings.queryHistoryInterval;
    const isDue = unwrittenBytes >= BATCH_BYTES || (unwritten[0] && unwritten[0].sealedAtMs <= dueBeforeMs);
    if (isDue && this.#failedAtMs <= dueBeforeMs && this.#liveGroup()) await this.flush(signal);
    await this.#expire();
  }

  /** Writes the statements that have ended so far. */
  flush(signal: AbortSignal): Promise<void> {
    const held = this.#uses.audit.held();
    const last = held.unwritten.at(-1);
    const write = async (): Promise<void> => {
      let priority: Priority = 'background';
      while (last && held.unwritten.includes(last)) {
        if (held.unwrittenBytes > MAX_UNWRITTEN_HISTORY_BYTES / 2) priority = 'overdue';
        try {
          await this.#writeBatch(priority, signal);
        } catch (error) {
          if (priority === 'overdue' || !isTimeout(error)) throw error;
          priority = 'overdue';
        }
      }
      this.#failedAtMs = Number.NEGATIVE_INFINITY;
    };
    const writing = this.#lastWrite.then(write);
    this.#lastWrite = writing.catch(() => {
      this.#failedAtMs = performance.now();
    });
    return writing;
  }

  /** Call once no statement runs. What cannot be written soon waits on disk for the next start. */
  async close(): Promise<void> {
    const { audit, log } = this.#uses;
    const failure = await this.flush(AbortSignal.timeout(LAST_WRITE_MS)).catch((error: unknown) => error);
    // A record that is missing is better than one that is charged twice.
    const unwritten = audit.held().unwritten.slice(this.#doubtful?.chunkCount);
    if (unwritten.length === 0) return;
    try {
      await spool(auditFolder(this.#settings), unwritten);
      log.info(
        { reason: (failure as Error | undefined)?.message },
        'kept records for the query history until the next start',
      );
    } catch (err) {
      log.error({ err }, 'lost records of the query history');
    }
  }

  #liveGroup(): ComputeGroup | undefined {
    const { cluster, globalVariables } = this.#uses;
    // A group that has since been renamed or dropped must not stop the history.
    const named = cluster.groupNamed(globalVariables.current.get('query_history_compute_group'));
    return (named ? [named] : cluster.groups).find((group) => cluster.liveBackends(group).length > 0);
  }

  async #writeBatch(priority: Priority, signal: AbortSignal): Promise<void> {
    const { admission, audit, databases, writer, committer } = this.#uses;
    signal.throwIfAborted();
    if (!(await this.#wasCommitted())) {
      this.#doubtful = undefined;
      let bytes = 0;
      const chunks = audit.held().unwritten.filter((chunk) => {
        bytes += chunk.bytes.length;
        // A little more rides along, or a busy FE would follow each full batch with a tiny one.
        return bytes <= 2 * BATCH_BYTES;
      });
      await this.#execute(VARIABLES[priority], signal, async (execution) => {
        if (priority === 'overdue') await admission.takeSlot(execution);
        const table = await databases.requireSystemTable(QUERY_HISTORY, QUERY_HISTORY_DEFINITION);
        const written = await writer.writeRows(table, this.#rowsOf(table, chunks, execution), execution);
        this.#doubtful = { chunkCount: chunks.length, written };
        if (written.files.length > 0)
          await committer.commit([changeOf(table, 'LOAD', written)], execution, { isSmall: true });
      });
    }
    const { chunkCount, written } = this.#doubtful as { chunkCount: number; written: Written };
    this.#doubtful = undefined;
    audit.held().noteWritten(chunkCount, written.badRows);
    this.#written.inc(written.loadedRows);
  }

  /** It takes the writers' lock, so the commit that failed is no longer under way. */
  async #wasCommitted(): Promise<boolean> {
    const key = this.#doubtful?.written.files[0]?.key;
    if (key === undefined) return false;
    const file = await this.#uses.catalog.write([], (tx) =>
      tx.selectFrom('files').select('added_version').where('key', '=', key).executeTakeFirst(),
    );
    return typeof file?.added_version === 'number';
  }

  #rowsOf(table: Table, chunks: readonly Chunk[], execution: Execution): RowsToWrite {
    const constants = new Map([['frontend', stringLiteral(this.#uses.frontendAddress)]]);
    const fields = table.columns.filter(({ name }) => !constants.has(name)).map(({ name }) => ({ name }));
    const text = TextFormat.create({ fields, json: { byLine: true } });
    const parts = chunks.map(({ bytes }) => bytes);
    const files = textFiles([{ key: '', version: '', sizeBytes: lengthOf(parts) }], text);
    const store = { ...this.#uses.heldTexts.offer(parts, execution), text };
    const source = textSource('the audit log', store, files, 'with origin and defect');
    const rows = rowsOfFiles(table, source, AS_NAMED, constants, expressionContext(execution));
    return { ...rows, badRows: 'SKIP', inBackground: true };
  }

  /** Its session is none of the FE's, so it takes no connection, outlasts the drain, and is neither listed nor recorded. */
  async #execute(
    variables: Variables,
    signal: AbortSignal,
    work: (execution: Execution) => Promise<void>,
  ): Promise<void> {
    const { directory, executions } = this.#uses;
    const computeGroup = this.#liveGroup();
    if (!computeGroup) throw new BulkheadError('UNAVAILABLE', 'No live backend can write the query history');
    const cancel = (): void => session.running?.cancel(new BulkheadError('CANCELLED', 'The write was cancelled'));
    const session: Session = {
      id: 0,
      account: rootAccount(directory.current),
      clientHost: '',
      openedAtMs: Date.now(),
      idleSinceMs: Date.now(),
      disconnect: cancel,
      computeGroup,
      initialVariables: variables,
      variables,
      userVariables: new Map(),
      cursors: new Set(),
    };
    signal.throwIfAborted();
    signal.addEventListener('abort', cancel);
    const request = { sql: 'CALL flush_audit_log()', writesRows: true, isRepeat: true };
    await executions.run(session, request, work).finally(() => signal.removeEventListener('abort', cancel));
  }

  /** Every FE does, and of two that agree only one commits. */
  async #expire(): Promise<void> {
    const { databases, tableFiles, globalVariables, committer } = this.#uses;
    const table = databases.systemTable(QUERY_HISTORY);
    if (!table) return;
    const keptMs = DAY_MS * globalVariables.current.get('query_history_keep_days');
    const oldestMicros = 1000n * BigInt(Date.now() - keptMs);
    const layout = await tableFiles.layout(table);
    const removed = layout.regular.partitions.filter(
      ({ ranges }) => (ranges[0]?.to.values[0] as bigint) <= oldestMicros,
    );
    if (removed.length === 0) return;
    const change = changeOfLayout(table, 'EXPIRE PARTITION', layout, edited(layout, { removed, added: [] }));
    await committer.commit([change], undefined).catch((error: unknown) => {
      if (!(error instanceof ConflictError)) throw error;
    });
  }
}
