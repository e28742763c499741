import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Query } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import type { StatementContext } from '../context.ts';
import { bindContext } from './plan-query.ts';

/** For a query whose rows go to a table. `own` is what it reads of that table, if anything. */
export async function bindRewrite(
  written: Query,
  target: { database: string; name: string },
  context: StatementContext,
): Promise<{ query: BoundQuery; own?: Snapshot }> {
  const names = bindContext(context);
  let own: Snapshot | undefined;
  const query = await bindQuery(written, {
    ...names,
    async table(database, name, ...definers) {
      const resolved = await names.table(database, name, ...definers);
      if (resolved.kind === 'stored' && database === target.database && name === target.name)
        own = resolved.source as Snapshot;
      return resolved;
    },
  });
  return { query, own };
}
