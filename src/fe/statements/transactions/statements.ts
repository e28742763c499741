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
  | { kind: 'select for update'; query: Query }
  | { kind: 'commit' | 'rollback'; chain: boolean }
  | { kind: 'savepoint' | 'rollback to' | 'release savepoint'; name: string };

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
