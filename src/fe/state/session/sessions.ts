import { randomInt } from 'node:crypto';
import { BulkheadError } from '../../../common/errors.ts';
import { exportNumber } from '../../../common/metrics.ts';
import { GoneBackError } from '../../catalog/history.ts';
import { Access } from '../access/access.ts';
import { type Account, type Directory, suspensionError } from '../access/directory.ts';
import { plainAddress } from '../access/logins.ts';
import { DEFAULT_USER_CONNECTIONS, propertyOf } from '../access/properties.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Shared } from '../shared.ts';
import type { RunningStatement, Session } from './session.ts';
import { rollBack } from './transaction.ts';

// Beyond the FE's limit, so that an admin can get in to see who holds the rest.
const ADMIN_CONNECTIONS = 8;
const MAX_ID = 0x7fff_ffff;

type Uses = Pick<Shared, 'directory' | 'globalVariables' | 'registry'> & { cluster: Pick<Cluster, 'groupNamed'> };

/** Forgets what the client has set, as a connection pool asks between borrowers. The database stays, as in MySQL. */
export function resetSession(session: Session): void {
  session.variables = session.initialVariables;
  session.userVariables = new Map();
  void rollBack(session);
}

export function statementsOf({ running, cursors }: Session): RunningStatement[] {
  return running ? [running, ...cursors] : [...cursors];
}

/** Ends what rests on writes that the catalog has lost. An id that they gave out may now be another's. */
export function endOutdatedWork(sessions: readonly Session[], { accounts }: Directory): void {
  for (const session of sessions) {
    const { account, running } = session;
    const now = accounts.get(account.id);
    const isLost = now?.name !== account.name || now.host !== account.host;
    if (running && (isLost || running.activity.databases.size > 0)) running.cancel(new GoneBackError());
    if (session.transaction?.sinceMs !== undefined) session.transaction.fail(new GoneBackError());
    if (isLost) session.disconnect();
  }
}

/** The sessions stay, and can go on if their accounts are restored. */
export function endSuspendedWork(sessions: readonly Session[], { accounts }: Directory): void {
  for (const session of sessions) {
    const account = accounts.get(session.account.id);
    const error = account && suspensionError(account);
    if (error) for (const statement of statementsOf(session)) statement.cancel(error);
  }
}

/** This FE's sessions, and the limits on their number. */
export class Sessions {
  readonly #uses: Uses;
  readonly #maxConnections: number;
  readonly #sessions = new Map<number, Session>();
  // Starts anywhere, so that a KILL meant for another FE or an earlier run finds nothing here.
  #lastId = randomInt(MAX_ID);
  #onEmpty: (() => void) | undefined;

  constructor(uses: Uses, maxConnections: number) {
    this.#uses = uses;
    this.#maxConnections = maxConnections;
    exportNumber(uses.registry, 'bulkhead_fe_connections', 'Clients that are logged in', () => this.#sessions.size);
    exportNumber(uses.registry, 'bulkhead_fe_max_connections', 'The setting --max-connections', () => maxConnections);
    const ageMs = (): number =>
      this.all().reduce(
        (most, { transaction }) => Math.max(most, Date.now() - (transaction?.sinceMs ?? Date.now())),
        0,
      );
    const help = 'Age of the oldest open transaction, which holds back clean-up';
    exportNumber(uses.registry, 'bulkhead_fe_oldest_transaction_seconds', help, () => ageMs() / 1000);
  }

  newId(): number {
    do this.#lastId = (this.#lastId % MAX_ID) + 1;
    while (this.#sessions.has(this.#lastId));
    return this.#lastId;
  }

  all(): Session[] {
    return [...this.#sessions.values()];
  }

  /** The caller must `close` it. */
  open(account: Account, client: Pick<Session, 'id' | 'clientHost' | 'disconnect'>): Session {
    const { directory, globalVariables, cluster } = this.#uses;
    if (this.#onEmpty) throw new BulkheadError('UNAVAILABLE', 'The FE is shutting down');
    this.#checkRoom(account);
    const group = propertyOf(directory.current, account.name, 'default_compute_group');
    const timeout = propertyOf(directory.current, account.name, 'query_timeout');
    const variables = timeout ? globalVariables.current.with('query_timeout', timeout) : globalVariables.current;
    const session: Session = {
      id: client.id,
      disconnect: client.disconnect,
      clientHost: plainAddress(client.clientHost),
      account: { id: account.id, name: account.name, host: account.host, passwordHash: account.passwordHash },
      openedAtMs: Date.now(),
      idleSinceMs: Date.now(),
      defaultComputeGroup: group ? (cluster.groupNamed(group) ?? { name: group }) : undefined,
      initialVariables: variables,
      variables,
      userVariables: new Map(),
      cursors: new Set(),
      // Given now, since V8 reads fields slowly from objects that came by them in different orders.
      database: undefined,
      computeGroup: undefined,
      running: undefined,
      transaction: undefined,
      nextTransaction: undefined,
      countsMatchedRows: undefined,
    };
    this.#sessions.set(session.id, session);
    return session;
  }

  /** Runs `work` in a session that has no MySQL connection. It is listed, counted and killed like any other. */
  async within<T>(account: Account, clientHost: string, work: (session: Session) => Promise<T>): Promise<T> {
    const disconnect = (): void => session.running?.cancel(new BulkheadError('CANCELLED', 'The connection was killed'));
    const session: Session = this.open(account, { id: this.newId(), clientHost, disconnect });
    try {
      return await work(session);
    } finally {
      this.close(session);
    }
  }

  close(session: Session): void {
    void rollBack(session);
    this.#sessions.delete(session.id);
    if (this.#sessions.size === 0) this.#onEmpty?.();
  }

  /** Opens no more, and waits until the rest have closed, for at most `graceMs`. */
  drain(graceMs: number): Promise<void> {
    return new Promise((resolve) => {
      this.#onEmpty = resolve;
      setTimeout(resolve, this.#sessions.size > 0 ? graceMs : 0).unref();
    });
  }

  #checkRoom(account: Account): void {
    const { isAdmin } = new Access(account);
    if (this.#sessions.size >= this.#maxConnections + (isAdmin ? ADMIN_CONNECTIONS : 0)) {
      throw new BulkheadError('TOO_MANY_CONNECTIONS', `Too many connections: this FE takes ${this.#maxConnections}`);
    }
    const set = propertyOf(this.#uses.directory.current, account.name, 'max_user_connections');
    if (isAdmin && !set) return;
    const limit = Number(set ?? DEFAULT_USER_CONNECTIONS);
    if (this.all().filter((session) => session.account.name === account.name).length < limit) return;
    const remedy = `An administrator can run: SET PROPERTY FOR '${account.name}' 'max_user_connections' = '${limit * 2}'`;
    throw new BulkheadError(
      'TOO_MANY_USER_CONNECTIONS',
      `User '${account.name}' already has ${limit} connections (max_user_connections). ${remedy}`,
    );
  }
}
