/** What the web console and the FE say to each other. Every call is a POST of JSON. */
import type { ErrorCode } from './errors.ts';
import type { TypeKind } from './types.ts';

/** Holds the half of a login that the page keeps. The other half is a cookie. */
export const KEY_HEADER = 'x-bulkhead-key';

/** The statements that the page repeats. None changes anything, reads a stored table or takes a queue slot. */
export const VIEWS = {
  computeGroups: 'SHOW COMPUTE GROUPS',
  backends: 'SHOW BACKENDS',
  workloadGroups: 'SHOW WORKLOAD GROUPS',
  tenants: 'SHOW TENANTS',
  users: 'SHOW ALL GRANTS',
  databases: 'SHOW DATABASES',
  warmUpJobs: 'SHOW WARM UP JOB',
  activity: 'SELECT * FROM information_schema.workload_group_activity',
  cores: 'SELECT * FROM information_schema.backend_cores',
  queries: 'SELECT * FROM information_schema.active_queries',
  recentQueries: 'SELECT * FROM information_schema.recent_queries',
  brokerLoads: 'SELECT * FROM information_schema.broker_loads',
  exports: 'SELECT * FROM information_schema.export_jobs',
  scheduledJobs: 'SELECT * FROM information_schema.scheduled_jobs',
  routineLoads: 'SELECT * FROM information_schema.routine_load_jobs',
  rolePrivileges: 'SELECT * FROM information_schema.role_privileges',
  cache: 'SELECT * FROM information_schema.file_cache_statistics',
} as const;

export type ViewName = keyof typeof VIEWS;

export interface Failure {
  code: ErrorCode;
  message: string;
}

/** As the MySQL text protocol has them, with bytes in hex. */
export type Cells = (string | null)[];

export interface Table {
  columns: { name: string; kind: TypeKind }[];
  rows: Cells[];
  /** With those that were sent ahead of it, or are no longer held. */
  rowCount: number;
  /** Rows were left out. */
  isCut: boolean;
}

/** Part of the statement's line in the audit log. */
export interface Figures {
  query_id: string;
  compute_group: string | null;
  workload_group: string | null;
  duration_ms: number;
  queue_ms: number;
  cpu_ms: number;
  peak_memory_bytes: number;
  spill_bytes: number;
  /** This and the rest are absent if a policy hides some of what was read. */
  scan_rows?: number;
  scan_bytes?: number;
  store_bytes?: number;
  cache_hits?: number;
  cache_misses?: number;
}

export interface StatementReply {
  table?: Table;
  affectedRows?: number;
  info?: string;
  figures: Figures;
}

export interface Identity {
  account: string;
  isAdmin: boolean;
  mayGrant: boolean;
}

export type ViewReply = Table | { failure: Failure };

export interface ScriptEnd {
  failure?: Failure;
  /** The statement that it is about, from 0. */
  failedAt?: number;
  /** That statement may have taken effect; or, if none is named, any of them. */
  isUnknown?: boolean;
  /** Statements that had ended, and whose transaction then did not commit. */
  undone?: number[];
}

/** Runs in a session of its own, whose USE and SET are not kept. A `listing` may have more rows. */
export interface ScriptRequest {
  sql: string;
  mode: 'form' | 'listing';
}

export interface ScriptReply extends ScriptEnd {
  results: StatementReply[];
}

/** Starts a run of the SQL page, or asks how it is getting on. */
export interface RunRequest {
  /** Chosen by the page, so that it can ask after a run whose every reply it has lost. */
  id: string;
  /** The run whose USE and SET it goes on with. */
  after?: string;
  /** Only in the first request. */
  script?: { sql: string; isProfile?: boolean; isLong?: boolean };
  /** How many parts the page has. */
  seen: number;
  cancel?: boolean;
}

/** The result of the next statement, or some of its first rows. */
export type RunPart = StatementReply | Cells[];

/** What a session has chosen with USE. */
export interface Place {
  database?: string;
  computeGroup?: string;
}

export interface RunReply {
  parts: RunPart[];
  /** Absent while it runs. */
  end?: ScriptEnd;
  place: Place;
}

export interface FunctionEntry {
  name: string;
  parameters: string;
  summary: string;
}

/** A reply whose status is not 200 is a Failure. */
export interface Calls {
  login(request: { user: string; password: string }): { key: string };
  loginMethods(request: object): { kerberos: boolean };
  /** Its first reply asks the browser for a ticket, and the browser repeats it by itself. */
  kerberosLogin(request: object): { key: string };
  logout(request: object): object;
  views(request: { names: ViewName[] }): { identity: Identity; views: Partial<Record<ViewName, ViewReply>> };
  sql(request: ScriptRequest): ScriptReply;
  run(request: RunRequest): RunReply;
  functions(request: object): FunctionEntry[];
}

export type RequestOf<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type ReplyOf<Name extends keyof Calls> = ReturnType<Calls[Name]>;
