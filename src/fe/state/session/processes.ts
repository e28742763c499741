import { BulkheadError } from '../../../common/errors.ts';
import {
  FrontendService,
  type KillRequest,
  type SessionInfo,
  type SessionInfo_Work,
  type SessionScope,
} from '../../../generated/frontend.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Access } from '../access/access.ts';
import { accountIdsOf } from '../access/directory.ts';
import type { Activity } from '../admission/activity.ts';
import { askOtherFrontends } from '../cluster/frontends.ts';
import type { Shared } from '../shared.ts';
import { redactSql } from './redact.ts';
import type { RunningStatement, Session } from './session.ts';
import { type Sessions, statementsOf } from './sessions.ts';

// The console lists the same statements every few seconds.
const shownSql = memoize(({ sql }: RunningStatement) => redactSql(sql));

function scopeOf(access: Access): SessionScope {
  return { user: access.isAdmin ? undefined : access.account.name };
}

/** Undefined for a statement that has not needed a BE. */
function describeWork(activity: Activity, startedAtMs: number, scope: SessionScope): SessionInfo_Work | undefined {
  const { placement, isWaiting, queuedAtMs, dequeuedAtMs } = activity;
  if (!placement) return undefined;
  const { id: workloadGroupId, name: workloadGroup } = placement.group;
  const usage = activity.isRestricted && scope.user !== undefined ? undefined : activity.usage;
  return { workloadGroupId, workloadGroup, startedAtMs, isWaiting, queuedAtMs, dequeuedAtMs, usage };
}

type Uses = Pick<Shared, 'directory' | 'cluster' | 'catalog' | 'rpc' | 'frontendAddress'> & { sessions: Sessions };

/** Lists and kills sessions, on this FE and on the others. */
export class Processes {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** Those that the statement's user may see: their own, or all for an admin. */
  async list(access: Access): Promise<SessionInfo[]> {
    const scope = scopeOf(access);
    const lists = await askOtherFrontends(this.#uses, (peer, options) =>
      this.#uses.rpc.call(peer, FrontendService.listSessions, scope, options),
    );
    return [...this.listLocal(scope), ...lists.flatMap((list) => list.sessions)];
  }

  /** False when the user can see no such session. */
  async kill(access: Access, target: Omit<KillRequest, 'scope'>): Promise<boolean> {
    const request = { ...target, scope: scopeOf(access) };
    if (this.killLocal(request)) return true;
    const replies = await askOtherFrontends(this.#uses, (peer, options) =>
      this.#uses.rpc.call(peer, FrontendService.kill, request, options),
    );
    return replies.some((reply) => reply.found);
  }

  /** A session with open cursors is listed once for each of its statements. */
  listLocal(scope: SessionScope): SessionInfo[] {
    return this.#sessionsIn(scope).flatMap((session) => {
      const statements = statementsOf(session);
      const group = session.computeGroup ?? session.defaultComputeGroup;
      return (statements.length > 0 ? statements : [undefined]).map((running) => ({
        id: session.id,
        user: session.account.name,
        clientHost: session.clientHost,
        openedAtMs: session.openedAtMs,
        database: session.database ?? '',
        computeGroup: (this.#uses.cluster.groups.find(({ id }) => id === group?.id) ?? group)?.name ?? '',
        elapsedMs: Math.max(0, Date.now() - (running?.startedAtMs ?? session.idleSinceMs)),
        queryId: running?.queryId ?? '',
        sql: running ? shownSql(running) : '',
        frontend: this.#uses.frontendAddress,
        work: running && describeWork(running.activity, running.startedAtMs, scope),
      }));
    });
  }

  killLocal({ scope, sessionId, queryId, disconnect }: KillRequest): boolean {
    const targetsOf = (session: Session): RunningStatement[] =>
      statementsOf(session).filter((statement) => queryId === undefined || statement.queryId === queryId);
    const session = this.#sessionsIn(scope).find((found) =>
      queryId === undefined ? found.id === sessionId : targetsOf(found).length > 0,
    );
    for (const statement of session ? targetsOf(session) : []) {
      statement.cancel(new BulkheadError('CANCELLED', 'Query execution was interrupted by KILL'));
    }
    if (disconnect) session?.disconnect();
    return session !== undefined;
  }

  #sessionsIn(scope: SessionScope | undefined): Session[] {
    const { sessions, directory } = this.#uses;
    if (scope?.user === undefined) return sessions.all();
    const owners = accountIdsOf(directory.current, scope.user);
    return sessions.all().filter(({ account }) => owners.includes(account.id));
  }
}
