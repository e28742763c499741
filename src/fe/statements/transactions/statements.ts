import { BulkheadError } from '../../../common/errors.ts';
import { checkLabel } from '../../jobs/load-job.ts';
import type { Query } from '../../sql/ast.ts';
import { detached } from '../../sql/detached.ts';
import { noSuchSavepoint, rollBack, Transaction } from '../../state/session/transaction.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { commitBeforeLeaving, commitTransaction } from './commit.ts';
import { nextCharacteristics } from './enclose.ts';
import { selectForUpdate } from './for-update.ts';

type TransactionStatement =
  | { kind: 'begin'; readOnly?: boolean; label?: string; fixesMoment?: boolean }
  | { kind: 'lock tables'; writes: boolean }
  | { kind: 'unlock tables' }
  | { kind: 'select for update'; query: Query }
  | { kind: 'commit' | 'rollback'; chain: boolean }
  | { kind: 'savepoint' | 'rollback to' | 'release savepoint'; name: string };

/** Those that LOCK TABLES began. */
const readLocks = new WeakSet<Transaction>();

async function end(chain: boolean, context: StatementContext, finish: () => Promise<void>): Promise<StatementResult> {
  const { session, services } = context;
  const characteristics = session.transaction?.characteristics ?? nextCharacteristics(session);
  await finish();
  if (chain) session.transaction = new Transaction(services.timeline, true, characteristics);
  return OK;
}

export const transactionStatements: StatementFamily<TransactionStatement> = {
  async begin({ readOnly, label, fixesMoment }, context) {
    const { session, services } = context;
    if (label !== undefined) checkLabel(label);
    await commitBeforeLeaving(context);
    const next = nextCharacteristics(session);
    const characteristics = { ...next, readOnly: readOnly ?? next.readOnly };
    session.transaction = new Transaction(services.timeline, true, characteristics, label && detached(label));
    if (fixesMoment) session.transaction.fixMoment();
    return OK;
  },

  commit: { run: ({ chain }, context) => end(chain, context, () => commitTransaction(context)), mindsHeldRows: true },

  rollback: { run: ({ chain }, context) => end(chain, context, () => rollBack(context.session)), mindsHeldRows: true },

  /** To its holder, a snapshot is all that a READ lock is: the tables stand still, and cannot be written. */
  async 'lock tables'({ writes }, context) {
    const { session, services, variables } = context;
    // A dump that is being restored turns these checks off first, and locks only for speed. Anyone else may rely on the lock.
    if (writes && !variables.get('unique_checks') && !variables.get('foreign_key_checks')) return OK;
    if (writes) throw new BulkheadError('NOT_SUPPORTED', 'LOCK TABLES ... WRITE is not supported; use a transaction');
    await commitBeforeLeaving(context);
    session.transaction = new Transaction(services.timeline, true, { isolation: 'REPEATABLE-READ', readOnly: true });
    session.transaction.fixMoment();
    readLocks.add(session.transaction);
    return OK;
  },

  async 'unlock tables'(_, { session }) {
    if (session.transaction && readLocks.has(session.transaction)) await rollBack(session);
    return OK;
  },

  'select for update': selectForUpdate,

  // As in MySQL, one that is set outside a transaction is gone at once.
  savepoint({ name }, { session }) {
    session.transaction?.setSavepoint(detached(name));
    return OK;
  },

  'rollback to': {
    mindsHeldRows: true,
    async run({ name }, { session }) {
      if (!session.transaction) throw noSuchSavepoint(name);
      await session.transaction.rollBackTo(name);
      return OK;
    },
  },

  'release savepoint'({ name }, { session }) {
    if (!session.transaction) throw noSuchSavepoint(name);
    session.transaction.releaseSavepoint(name);
    return OK;
  },
};
