import type { BulkheadError } from '../../../common/errors.ts';
import { redactSql } from '../session/redact.ts';
import type { RunningStatement, Session } from '../session/session.ts';

/** Enough to know a statement by. Hiding its secrets takes the event loop about a millisecond. */
const MAX_TEXT_LENGTH = 4096;

let second = { atMs: Number.NaN, text: '' };

/** As `toISOString`, which is slow, and so is asked once a second. */
function timeText(atMs: number): string {
  const millis = atMs % 1000;
  if (second.atMs !== atMs - millis) second = { atMs: atMs - millis, text: new Date(atMs).toISOString().slice(0, -4) };
  return `${second.text}${String(millis).padStart(3, '0')}Z`;
}

/** One line of the audit log. docs/tenants.md describes the fields. */
export type AuditRecord = ReturnType<typeof auditRecord>;

export function auditRecord(session: Session, statement: RunningStatement, failure: BulkheadError | undefined) {
  const { activity, startedAtMs } = statement;
  const { placement, usage } = activity;
  return {
    time: timeText(startedAtMs),
    query_id: statement.queryId,
    user: session.account.name,
    account_id: session.account.id,
    client: session.clientHost,
    connection_id: session.id,
    database: session.database ?? null,
    sql: redactSql(statement.sql.slice(0, MAX_TEXT_LENGTH)),
    compute_group: placement?.computeGroup.name ?? null,
    workload_group: placement?.group.name ?? null,
    backends: [...activity.backends],
    duration_ms: Date.now() - startedAtMs,
    queue_ms: activity.queueMs,
    cpu_ms: usage.cpuMicros / 1000,
    peak_memory_bytes: usage.peakMemoryBytes,
    scan_rows: usage.scannedRows,
    scan_bytes: usage.cacheBytes + usage.peerBytes + usage.storeBytes,
    store_bytes: usage.storeBytes,
    cache_hits: usage.cacheHits,
    cache_misses: usage.cacheMisses,
    spill_bytes: usage.spilledBytes,
    return_rows: activity.returnedRows,
    outcome: failure?.code ?? 'OK',
    // A syntax error quotes the text around it, which may be a password.
    error: failure && failure.code !== 'SYNTAX' ? failure.message.slice(0, MAX_TEXT_LENGTH) : null,
  };
}
