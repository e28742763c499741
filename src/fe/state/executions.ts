import { randomBytes } from 'node:crypto';
import { BulkheadError, toBulkheadError } from '../../common/errors.ts';
import type { Soon } from '../../common/soon.ts';
import { Stop } from '../../common/stop.ts';
import type { Constant } from '../sql/bind-context.ts';
import { type Access, accessOfAccount } from './access/access.ts';
import { type Directory, quoteAccount, suspensionError } from './access/directory.ts';
import { Activity } from './admission/activity.ts';
import type { Admission } from './admission/admission.ts';
import type { AuditLog } from './audit/audit-log.ts';
import type { StatementMetrics } from './audit/metrics.ts';
import { type ProfiledOperator, profileOf } from './audit/profile.ts';
import { auditLine } from './audit/record.ts';
import { Deadlines } from './session/deadlines.ts';
import type { Execution } from './session/execution.ts';
import type { RunningStatement, Session } from './session/session.ts';
import type { Variables } from './session/variables.ts';
import type { Shared } from './shared.ts';

export interface StatementRequest {
  /** For SHOW PROCESSLIST, which hides any secrets in it. */
  sql: string;
  hints?: [name: string, value: string][];
  parameters?: readonly Constant[];
  /** Those of its text, if its tree has parameters in their place. */
  literals?: readonly Constant[];
  terms?: number;
  writesRows?: boolean;
  isSelect?: boolean;
  /** It is only being prepared, so it is audited only if that fails. */
  isPrepare?: boolean;
  /** The console polls it, and has had it audited once. It is neither audited nor counted again. */
  isRepeat?: boolean;
}

const ENDED = new BulkheadError('CANCELLED', 'The statement has ended');

const IDS_PER_DRAW = 256;
let idDigits = '';
let usedDigits = 0;
let idTime = { seconds: 0, digits: '' };

/** It starts with the time, so that the bounds of the query history's files find it. */
function newQueryId(nowMs: number): string {
  if (usedDigits === idDigits.length) [idDigits, usedDigits] = [randomBytes(12 * IDS_PER_DRAW).toString('hex'), 0];
  const seconds = Math.floor(nowMs / 1000);
  if (idTime.seconds !== seconds) idTime = { seconds, digits: seconds.toString(16).padStart(8, '0') };
  usedDigits += 24;
  return `${idTime.digits}${idDigits.slice(usedDigits - 24, usedDigits - 16)}-${idDigits.slice(usedDigits - 16, usedDigits)}`;
}

/** The shortest of the limits that apply, and its variable. */
function timeLimit(variables: Variables, writesRows: boolean, isSelect: boolean): [ms: number, name: string] {
  const usual = writesRows ? 'insert_timeout' : 'query_timeout';
  let shortest: [number, string] = [variables.get(usual) * 1000, usual];
  const statementMs = variables.get('max_statement_time') * 1000;
  if (statementMs > 0 && statementMs < shortest[0]) shortest = [statementMs, 'max_statement_time'];
  const selectMs = isSelect ? variables.get('max_execution_time') : 0;
  return selectMs > 0 && selectMs < shortest[0] ? [selectMs, 'max_execution_time'] : shortest;
}

function accessOf(directory: Directory, session: Session): Access {
  const account = directory.accounts.get(session.account.id);
  if (account?.suspension) throw suspensionError(account);
  // An account that has been given to another entry or principal may be another person's.
  if (account && (!account.external || account.passwordHash === session.account.passwordHash))
    return accessOfAccount(account);
  const problem = account ? 'is now identified in another way; log in again' : 'has been dropped';
  throw new BulkheadError('ACCESS_DENIED', `Access denied: user ${quoteAccount(session.account)} ${problem}`);
}

interface Uses extends Pick<Shared, 'catalog' | 'directory' | 'globalVariables' | 'workloadGroups' | 'log'> {
  admission: Admission;
  metrics: StatementMetrics;
  audit: Pick<AuditLog, 'add'>;
}

/** Every statement, a client's or a job's, begins and ends here. */
export class Executions {
  readonly #uses: Uses;
  readonly #deadlines = new Deadlines();

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** Runs `work`, which includes delivering its result, as the session's current statement. */
  async run<T>(session: Session, request: StatementRequest, work: (execution: Execution) => Soon<T>): Promise<T> {
    const { sql, hints = [], literals, terms = 0, writesRows = false, isSelect = false } = request;
    const [parameters, areLiterals] = [literals ?? request.parameters ?? [], literals !== undefined];
    const { catalog, directory, globalVariables, workloadGroups, admission, metrics, log } = this.#uses;
    const controller = new Stop();
    const { signal } = controller;
    const startedAtMs = Date.now();
    const queryId = newQueryId(startedAtMs);
    const clockMs = performance.now();
    const activity = new Activity(writesRows ? 'insert' : 'select');
    const running = { queryId, sql, startedAtMs, activity, cancel: controller.abort };
    session.running = running;
    let callOffTimeout: (() => void) | undefined;
    let failure: BulkheadError | undefined;
    let hinted = session.variables;
    try {
      hinted = hinted.withHints(hints);
      const [limitMs, limit] = timeLimit(hinted, writesRows, isSelect);
      const timedOut = (): void =>
        controller.abort(new BulkheadError('TIMEOUT', `The statement timed out after ${limitMs / 1000} s (${limit})`));
      callOffTimeout = this.#deadlines.set(clockMs, limitMs, timedOut);
      admission.terms.hold(terms, session.account.id, signal);
      const catchingUp = catalog.catchUp();
      if (catchingUp) await catchingUp;
      // What comes by HTTP or from a job has had no turn yet, and a wait or a long parse ends one.
      const turn = admission.turnOf(session);
      if (turn) await turn;
      signal.throwIfAborted();
      const access = accessOf(directory.current, session);
      activity.tenant = workloadGroups.current.tenantOf(access.account)?.name;
      const globals = globalVariables.current;
      const variables = hinted.withGlobalOnlyOf(globals);
      return await work({
        session,
        access,
        variables,
        globals,
        parameters,
        areLiterals,
        queryId,
        startedAtMs,
        activity,
        signal,
      });
    } catch (error) {
      failure = toBulkheadError(signal.aborted ? signal.reason : error);
      if (failure.code === 'INTERNAL') log.error({ queryId, err: failure.cause ?? failure }, 'statement failed');
      throw failure;
    } finally {
      callOffTimeout?.();
      controller.abort(ENDED);
      activity.endPassage?.();
      if (!session.cursors.delete(running)) session.running = undefined;
      session.idleSinceMs = Date.now();
      const durationMs = performance.now() - clockMs;
      if (activity.placement) admission.noteEnd(activity.placement, durationMs, failure !== undefined);
      if (!request.isRepeat) metrics.noteEnd(activity, durationMs, failure);
      const isSlow = activity.profiled !== undefined && durationMs >= hinted.get('auto_profile_threshold_ms');
      if (!request.isRepeat && (failure || !request.isPrepare)) this.#record(session, running, failure, isSlow);
    }
  }

  #record(session: Session, running: RunningStatement, failure: BulkheadError | undefined, isSlow: boolean): void {
    let profile: ProfiledOperator[] | undefined;
    try {
      if (isSlow) profile = profileOf(running);
    } catch (err) {
      // The statement may have committed, and must not seem to have failed.
      this.#uses.log.error({ queryId: running.queryId, err }, 'cannot describe a profile');
    }
    this.#uses.audit.add(auditLine(session, running, failure, profile), session.account.id, profile !== undefined);
  }
}
