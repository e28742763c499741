import { BulkheadError } from '../../../common/errors.ts';
import type { Dropped } from '../../catalog/databases.ts';
import { grantedColumn } from '../../catalog/dependents.ts';
import type { Policy, Table } from '../../catalog/table.ts';
import { memoize } from '../../planner/memoize.ts';
import { catalogOf, inCatalog, shownDatabase } from '../../sql/catalog-names.ts';
import type { Restriction } from '../../sql/guard.ts';
import {
  type Account,
  ALL,
  accountIdsOf,
  type Directory,
  type Grant,
  grantsOf,
  type Privilege,
  privilegeSql,
  quoteAccount,
  suspensionError,
} from './directory.ts';
import { restrictionOf } from './restriction.ts';

export type GroupScope = Exclude<Grant['scope'], 'data'>;

const covers = (granted: string, wanted: string): boolean => granted === ALL || granted === wanted;

/** A grant on every database holds within one catalog. */
function coversDatabase(granted: string, wanted: string): boolean {
  const catalog = catalogOf(wanted);
  return granted === wanted || granted === (catalog === undefined ? ALL : inCatalog(catalog, ALL));
}

/** What one account may do, as of the start of a statement. A denial names the account and the GRANT that lifts it. */
export class Access {
  readonly account: Account;
  /** Admins may do everything except change the cluster's membership, which needs NODE. */
  readonly isAdmin: boolean;
  readonly #grants: readonly Grant[];
  readonly #restrictions = memoize((table: Table) => restrictionOf(quoteAccount(this.account), this.policiesOn(table)));

  constructor(account: Account, grants: readonly Grant[] = grantsOf(account)) {
    this.account = account;
    this.#grants = account.suspension ? [] : grants;
    this.isAdmin = this.#grants.some((grant) => grant.privilege === 'ADMIN');
  }

  /** With no table, asks about the whole database; with neither, about all databases. */
  has(privilege: Privilege, database = ALL, table = ALL): boolean {
    if (this.isAdmin && privilege !== 'NODE') return true;
    return this.#grants.some(
      (grant) =>
        grant.scope === 'data' &&
        (grant.privilege === privilege || (grant.privilege === 'SELECT' && grantedColumn(privilege) !== undefined)) &&
        coversDatabase(grant.object, database) &&
        covers(grant.member, table),
    );
  }

  require(privilege: Privilege, database = ALL, table = ALL): void {
    if (this.has(privilege, database, table)) return;
    throw this.#denial(
      `${privilegeSql(privilege)} ON ${shownDatabase(database)}.${table}`,
      table === ALL ? 'PRIVILEGE_DENIED' : 'TABLE_DENIED',
    );
  }

  /** Whether it has been granted columns of the table, and not the table. */
  hasOnlyColumns(database: string, table: string): boolean {
    const isColumn = ({ object, member, privilege }: Grant): boolean =>
      object === database && member === table && grantedColumn(privilege) !== undefined;
    return this.#grants.some(isColumn) && !this.has('SELECT', database, table);
  }

  /** Whether it may name the table in a query. The binder checks each column. */
  canRead(database: string, table: string): boolean {
    return this.has('SELECT', database, table) || this.hasOnlyColumns(database, table);
  }

  requireReading(database: string, table: string): void {
    if (!this.canRead(database, table)) this.require('SELECT', database, table);
  }

  /** Its own and its roles'. None binds an admin. */
  policiesOn({ policies = [] }: Table): Policy[] {
    return policies.filter((policy) => this.#isSubjectTo(policy));
  }

  /** Undefined unless its policies hide some of the table. */
  restrictionOn(table: Table): Restriction | undefined {
    return table.policies && this.#restrictions(table);
  }

  /** Whether a materialized view of another's holds what a policy hides from it, and has no such policy for it. */
  isSealed(view: Table): boolean {
    if (!view.seals || view.materialized?.definerId === this.account.id) return false;
    const kinds = new Set(this.policiesOn(view).map(({ kind }) => kind));
    return view.seals.some((seal) => !kinds.has(seal.kind) && this.#isSubjectTo(seal));
  }

  /** Whether a row policy, a mask or a grant of only some columns keeps part of a table from the account. */
  isRestricted(table: Table): boolean {
    return this.#isBound(table) || this.hasOnlyColumns(table.database, table.name);
  }

  /** For whatever acts on all of a table's rows, or could lift its policies. `what` is that, as the subject of a sentence. */
  requireUnbound(table: Table, what: string): void {
    if (!this.#isBound(table)) return;
    const problem = `${what} needs all of '${table.database}.${table.name}', and a policy hides some of it`;
    throw new BulkheadError('TABLE_DENIED', `Access denied for user ${quoteAccount(this.account)}: ${problem}`);
  }

  /** For whatever gives out a table's files or figures, past the binder. */
  requireWhole(table: Table, what: string): void {
    this.require('SELECT', table.database, table.name);
    this.requireUnbound(table, what);
  }

  /** Whether a database or table is listed for this account: any privilege on it, or on a table in it, is enough. */
  canSee(database: string, table?: string): boolean {
    if (this.isAdmin) return true;
    return this.#grants.some(
      (grant) =>
        grant.scope === 'data' &&
        grant.privilege !== 'NODE' &&
        coversDatabase(grant.object, database) &&
        (table === undefined || covers(grant.member, table)),
    );
  }

  /** Of an outside one. */
  canSeeCatalog(name: string): boolean {
    return this.isAdmin || this.#grants.some(({ scope, object }) => scope === 'data' && catalogOf(object) === name);
  }

  requireVisible(database: string, table?: string): void {
    if (this.canSee(database, table)) return;
    throw this.#denial(
      `SELECT_PRIV ON ${shownDatabase(database)}.${table ?? ALL}`,
      table ? 'TABLE_DENIED' : 'DATABASE_DENIED',
    );
  }

  /** What the account may do to a dropped table. Grants on whatever has its name now do not count. */
  toDropped({ grants, hasSameDatabase }: Dropped): Access {
    const holders = [this.account, ...this.account.roles].map(({ id }) => id);
    const shelved = grants.filter(({ principal_id }) => holders.includes(principal_id));
    return new Access(this.account, [
      ...this.#grants.filter(({ object, member }) => object === ALL || (hasSameDatabase && member === ALL)),
      ...shelved.map(({ object, member, privilege }) => ({ scope: 'data', object, member, privilege }) as Grant),
    ]);
  }

  /** The accounts whose jobs and statements it may see and end. Undefined for an admin, who may do so with everyone's. */
  ownersIn(directory: Directory): number[] | undefined {
    return this.isAdmin ? undefined : [this.account.id, ...accountIdsOf(directory, this.account.name)];
  }

  canUse(scope: GroupScope, name: string): boolean {
    return this.isAdmin || this.#grants.some((grant) => grant.scope === scope && covers(grant.object, name));
  }

  /** `why` says how the group came to be chosen, when the statement did not name it. */
  requireUsage(scope: GroupScope, name: string, why = ''): void {
    if (this.canUse(scope, name)) return;
    throw this.#denial(`USAGE_PRIV ON ${scope.toUpperCase()} '${name}'`, 'PRIVILEGE_DENIED', why && ` (${why})`);
  }

  /** Nobody hands out, or takes over, more than they hold themselves. */
  requireHolding(grants: readonly Grant[]): void {
    for (const { scope, object, member, privilege } of grants) {
      if (scope === 'data') this.require(privilege, object, member);
      else this.requireUsage(scope, object);
    }
  }

  #isSubjectTo({ principalId }: Pick<Policy, 'principalId'>): boolean {
    const { id, roles } = this.account;
    return !this.isAdmin && (principalId === id || roles.some((role) => role.id === principalId));
  }

  #isBound(table: Table): boolean {
    return this.restrictionOn(table) !== undefined || this.isSealed(table);
  }

  #denial(needed: string, code: BulkheadError['code'], note = ''): BulkheadError {
    const who = quoteAccount(this.account);
    const remedy = `An administrator can run: GRANT ${needed} TO ${who}`;
    const message = `Access denied for user ${who}: this needs ${needed}${note}. ${remedy}`;
    return suspensionError(this.account) ?? new BulkheadError(code, message);
  }
}

/** One for each account as the directory now has it, so that what it has worked out is kept. */
export const accessOfAccount = memoize((account: Account) => new Access(account));
