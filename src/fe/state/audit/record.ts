import type { BulkheadError } from '../../../common/errors.ts';
import { shownDatabase } from '../../sql/catalog-names.ts';
import type { Activity } from '../admission/activity.ts';
import { redactSql } from '../session/redact.ts';
import type { RunningStatement, Session } from '../session/session.ts';
import type { ProfiledOperator } from './profile.ts';

/** Enough to know a statement by. Hiding its secrets takes the event loop about a millisecond. */
const MAX_TEXT_LENGTH = 4096;

/** They tell of rows that the statement's user may not be allowed to see. */
export const SCAN_FIGURES = ['scan_rows', 'scan_bytes', 'store_bytes', 'cache_hits', 'cache_misses'] as const;

/** One line of the audit log, and one row of the query history. docs/query-history.md describes the fields. */
export interface AuditRecord extends Record<(typeof SCAN_FIGURES)[number], number> {
  time: string;
  query_id: string;
  user: string;
  account_id: number;
  tenant: string | null;
  client: string;
  connection_id: number;
  database: string | null;
  sql: string;
  compute_group: string | null;
  workload_group: string | null;
  backends: string[];
  duration_ms: number;
  queue_ms: number;
  cpu_ms: number;
  peak_memory_bytes: number;
  spill_bytes: number;
  return_rows: number;
  outcome: string;
  error: string | null;
  /** What only admins are shown. `figures` stands for the profile too. */
  withheld?: 'figures' | 'profile';
  profile?: ProfiledOperator[];
}

let second = { atMs: Number.NaN, text: '' };

/** As `toISOString`, which is slow, and so is asked once a second. */
function timeText(atMs: number): string {
  const millis = atMs % 1000;
  if (second.atMs !== atMs - millis) second = { atMs: atMs - millis, text: new Date(atMs).toISOString().slice(0, -4) };
  return `${second.text}${String(millis).padStart(3, '0')}Z`;
}

/** Half of a surrogate pair, as cutting a text can leave, would make a row that no table takes. */
export function wellFormedJson(value: unknown): string {
  const json = JSON.stringify(value);
  return json.includes('\\ud')
    ? json.replace(/\\(?:ud[89a-f]..|(.))/g, (all, other) => (other ? all : '\ufffd'))
    : json;
}

const origins = new WeakMap<Session, { database?: string; tenant?: string; text: string }>();

/** The fields that a session's statements mostly share. */
function originText(session: Session, tenant: string | undefined): string {
  const { account, clientHost, id, database } = session;
  const known = origins.get(session);
  if (known && known.database === database && known.tenant === tenant) return known.text;
  const whose = { user: account.name, account_id: account.id, tenant: tenant ?? null };
  const shown = database === undefined ? null : shownDatabase(database);
  const text = wellFormedJson({ ...whose, client: clientHost, connection_id: id, database: shown });
  return origins.set(session, { database, tenant, text: text.slice(1, -1) }).get(session)?.text as string;
}

let lastPlace: { computeGroup?: string; group?: string; backend?: string; text: string } | undefined;

function placeText({ placement, backends }: Activity): string {
  const [computeGroup, group] = [placement?.computeGroup.name, placement?.group.name];
  const backend: string | undefined = backends.size === 1 ? backends.values().next().value : undefined;
  if (backend && lastPlace?.backend === backend && lastPlace.group === group && lastPlace.computeGroup === computeGroup)
    return lastPlace.text;
  const place = { compute_group: computeGroup ?? null, workload_group: group ?? null, backends: [...backends] };
  lastPlace = { computeGroup, group, backend, text: wellFormedJson(place).slice(1, -1) };
  return lastPlace.text;
}

function outcomeText(failure: BulkheadError | undefined): string {
  if (!failure) return '"outcome":"OK","error":null';
  // A syntax error quotes the text around it, which may be a password.
  const error = failure.code === 'SYNTAX' ? null : failure.message.slice(0, MAX_TEXT_LENGTH);
  return `"outcome":"${failure.code}","error":${wellFormedJson(error)}`;
}

function restText({ isRestricted, hidesPlan }: Activity, profile: ProfiledOperator[] | undefined): string {
  const withheld = isRestricted ? ',"withheld":"figures"' : hidesPlan && profile ? ',"withheld":"profile"' : '';
  return profile ? `${withheld},"profile":${wellFormedJson(profile)}` : withheld;
}

/** An AuditRecord as JSON, with its line's end. Making the object and having it written takes three times as long. */
export function auditLine(
  session: Session,
  { activity, startedAtMs, queryId, sql }: RunningStatement,
  failure: BulkheadError | undefined,
  profile?: ProfiledOperator[],
): string {
  const { usage } = activity;
  return (
    `{"time":"${timeText(startedAtMs)}","query_id":"${queryId}",${originText(session, activity.tenant)}` +
    `,"sql":${wellFormedJson(redactSql(sql.slice(0, MAX_TEXT_LENGTH)))},${placeText(activity)}` +
    `,"duration_ms":${Date.now() - startedAtMs},"queue_ms":${activity.queueMs},"cpu_ms":${usage.cpuMicros / 1000}` +
    `,"peak_memory_bytes":${usage.peakMemoryBytes},"scan_rows":${usage.scannedRows}` +
    `,"scan_bytes":${usage.cacheBytes + usage.peerBytes + usage.storeBytes},"store_bytes":${usage.storeBytes}` +
    `,"cache_hits":${usage.cacheHits},"cache_misses":${usage.cacheMisses},"spill_bytes":${usage.spilledBytes}` +
    `,"return_rows":${activity.returnedRows},${outcomeText(failure)}${restText(activity, profile)}}\n`
  );
}

export function auditRecord(session: Session, statement: RunningStatement, failure?: BulkheadError): AuditRecord {
  return JSON.parse(auditLine(session, statement, failure));
}
