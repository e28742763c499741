import { invalid } from '../../../common/errors.ts';
import type { TableName } from '../../sql/ast.ts';
import { findTable, type StatementFamily, writesAlone } from '../context.ts';
import { OK } from '../result.ts';

type UpkeepStatement = { kind: 'compact table'; table: TableName } | { kind: 'clean trash' };

/** Both do now what the background would do soon. */
export const upkeepStatements: StatementFamily<UpkeepStatement> = {
  'compact table': writesAlone(async (statement, context) => {
    const { admission, compaction, writes } = context.services;
    const table = () => findTable(context, statement.table, 'ALTER');
    await writes.retrying(table(), context, async () => {
      await admission.takeSlot(context);
      await compaction.compactNow(table(), context);
    });
    return OK;
  }),
  async 'clean trash'(_, { access, services, session, signal }) {
    access.require('ADMIN');
    if (services.globalVariables.current.get('disable_clean_up')) {
      const remedy = 'Once no other catalog uses this storage, run SET GLOBAL disable_clean_up = false';
      throw invalid(`Clean-up is off, as it is after a restore. ${remedy}`);
    }
    const affectedRows = await services.cleanUp.run(signal, session.id);
    await services.sweeper.sweep('all', signal);
    return { kind: 'ok', affectedRows };
  },
};
