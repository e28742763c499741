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
  roles: 'SHOW ROLES',
  users: 'SHOW ALL GRANTS',
  databases: 'SHOW DATABASES',
  warmUpJobs: 'SHOW WARM UP JOB',
  activity: 'SELECT * FROM information_schema.workload_group_activity',
  cores: 'SELECT * FROM information_schema.backend_cores',
  queries: 'SELECT * FROM information_schema.active_queries',
  routineLoads: 'SELECT * FROM information_schema.routine_load_jobs',
  cache: 'SELECT * FROM information_schema.file_cache_statistics',
} as const;

export type ViewName = keyof typeof VIEWS;

export interface Failure {
  code: ErrorCode;
  message: string;
}

export interface Table {
  columns: { name: string; kind: TypeKind }[];
  /** As the MySQL text protocol has them, with bytes in hex. */
  rows: (string | null)[][];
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
  scan_rows: number;
  scan_bytes: number;
  store_bytes: number;
  cache_hits: number;
  cache_misses: number;
  spill_bytes: number;
}

export interface StatementReply {
  /** Its start, without secrets. */
  sql: string;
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

export interface ScriptRequest {
  sql: string;
  /** What a `form` sets is not kept. */
  mode: 'box' | 'profile' | 'form';
  /** From an earlier reply, to go on with what has been set by USE and SET. */
  boxId?: number;
}

export interface ScriptReply {
  /** Of the statements before the one that failed. */
  results: StatementReply[];
  failure?: Failure;
  /** Absent when nothing is kept. */
  box?: { id: number; database?: string };
}

/** A reply whose status is not 200 is a Failure. */
export interface Calls {
  login(request: { user: string; password: string }): { key: string };
  logout(request: object): object;
  views(request: { names: ViewName[] }): { identity: Identity; views: Partial<Record<ViewName, ViewReply>> };
  sql(request: ScriptRequest): ScriptReply;
}

export type RequestOf<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type ReplyOf<Name extends keyof Calls> = ReturnType<Calls[Name]>;
