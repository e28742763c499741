import type { SendParcel } from '../../../common/carriers/carriers.ts';
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import type { Constant } from '../../sql/bind-context.ts';
import type { Account } from '../access/directory.ts';
import type { Activity } from '../admission/activity.ts';
import type { TransactionState } from './transaction.ts';
import type { Variables } from './variables.ts';

export interface RunningStatement {
  queryId: string;
  sql: string;
  startedAtMs: number;
  activity: Activity;
  cancel(reason: Error): void;
}

/** One login: a MySQL connection, or one HTTP request. It runs one statement at a time, besides those of its cursors. */
export interface Session extends TransactionState {
  readonly id: number;
  /** The account that matched at login. Its grants are looked up again for each statement. */
  readonly account: Pick<Account, 'id' | 'name' | 'host' | 'passwordHash'>;
  /** The client's IP address. */
  readonly clientHost: string;
  readonly openedAtMs: number;
  /** The user's default at login, so that a changed default applies at reconnect. */
  readonly defaultComputeGroup?: Pick<ComputeGroup, 'name'> & Partial<ComputeGroup>;
  /** The values at login, to which SET ... = DEFAULT returns. */
  readonly initialVariables: Variables;
  /** Closes the client's connection. */
  readonly disconnect: () => void;
  /** The client asked that an UPDATE count the rows that it matches, and not just those that it changes. */
  countsMatchedRows?: boolean;
  /** For a task's run: it is part of each commit of the session, and may refuse it. */
  withCommit?: (tx: CatalogTransaction) => Promise<void>;
  /** Set while a LOAD DATA LOCAL runs, if the client allows it. */
  clientFile?: (name: string) => SendParcel;
  database?: string;
  /** Chosen by USE, or else by the first statement that needed one. */
  computeGroup?: ComputeGroup;
  variables: Variables;
  /** `@name` values, by lower-case name. */
  userVariables: Map<string, Constant>;
  running?: RunningStatement;
  /** The statements that wait for their cursors to be fetched from. */
  readonly cursors: Set<RunningStatement>;
  idleSinceMs: number;
}
