import { toBulkheadError } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import type { Change } from '../../catalog/change.ts';
import { requireUnchanged } from '../../catalog/timeline.ts';
import { LoadJob } from '../../jobs/load-job.ts';
import { liveRowsOf } from '../../sql/deletes.ts';
import { endTransaction, type Reading, type Transaction } from '../../state/session/transaction.ts';
import type { StatementContext } from '../context.ts';
import { commitInGroup, onlyHeldRows, writeHeldRows } from '../load/held-rows.ts';

const onlyAppends = ({ table, deleted = [], removed = [], clears }: Change): boolean =>
  !table.key && deleted.length + removed.length === 0 && !clears;

/** The tables that must be as they were read, where comparing the rows that were written would not be enough. */
function guardedReadings({ changes, readings, earlierReadings, characteristics }: Transaction): Reading[] {
  if (characteristics.isolation === 'SERIALIZABLE') return [...readings.values()];
  return changes.flatMap((change) => {
    const { id } = change.table;
    // Its rows were made on a later snapshot than the client's reads, or would replace rows that it never saw.
    const earlier = onlyAppends(change) ? undefined : earlierReadings.get(id);
    return earlier ?? (change.clears ? readings.get(id) : undefined) ?? [];
  });
}

/** A label is taken only now, so a transaction that rolls back has none to free. */
async function beginLabelled(label: string, changes: Change[], context: StatementContext): Promise<LoadJob> {
  const tables = changes.map(({ table }) => table).filter((table, _, [first]) => table.database === first?.database);
  const job = await LoadJob.begin(context.services, { label, type: 'INSERT', tables }, context);
  job.newPart().loadedRows = liveRowsOf(changes.flatMap(({ added = [] }) => added));
  return job;
}

async function write(transaction: Transaction, context: StatementContext): Promise<void> {
  const { label, staged, readings, earlierReadings } = transaction;
  // An upsert may carry what the client read, so another's write of the same key cannot just be put before it.
  const isStrict = readings.size + earlierReadings.size > 0;
  const changes = transaction.changes.map((change) => ({ ...change, isStrict: isStrict || change.isStrict }));
  const guarded = guardedReadings(transaction);
  const job = label === undefined ? undefined : await beginLabelled(label, changes, context);
  const alongside = async (tx: CatalogTransaction): Promise<void> => {
    for (const { table, version } of guarded) await requireUnchanged(tx, table, version);
    for (const statement of staged) await statement.alongside?.(tx);
    await job?.finish(tx);
  };
  const topics = [...new Set(staged.flatMap((statement) => statement.topics ?? []))];
  const commit = () => context.services.committer.commit(changes, context, { alongside, topics });
  await (job ? job.run(context.session, commit) : commit());
}

/** The session has no transaction afterwards, whether or not this fails. */
export async function commitTransaction(context: StatementContext): Promise<void> {
  const { transaction } = context.session;
  try {
    if (transaction?.failure) throw transaction.failure.error;
    if (!transaction?.hasWritten) return;
    const only = onlyHeldRows(transaction);
    if (!only) await writeHeldRows(transaction, context);
    endTransaction(context.session);
    await (only ? commitInGroup(only, context) : write(transaction, context));
  } catch (error) {
    await transaction?.undo(0, toBulkheadError(error));
    throw error;
  } finally {
    endTransaction(context.session);
  }
}

/** For a statement that commits in passing. A client that knows of a failure need not hear of it again. */
export async function commitBeforeLeaving(context: StatementContext): Promise<void> {
  const { session } = context;
  if (session.transaction?.failure?.isTold) endTransaction(session);
  else if (session.transaction?.isActive) await commitTransaction(context);
}
