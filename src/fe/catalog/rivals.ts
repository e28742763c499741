import { ConflictError } from './change.ts';
import type { Table } from './table.ts';
import type { CommitOptions } from './table-files.ts';

/** Has a commit conflict with any later version that one of these operations made, whatever rows that changed. */
export function unlessOvertaken(table: Table, sinceVersion: number, operations: string[]): CommitOptions {
  return {
    async alongside(tx) {
      const rival = await tx
        .selectFrom('versions')
        .select('operation')
        .where('table_id', '=', table.id)
        .where('version', '>', sinceVersion)
        .where('operation', 'in', operations)
        .limit(1)
        .executeTakeFirst();
      if (rival) throw new ConflictError(table, `another statement (${rival.operation}) changed it meanwhile`);
    },
  };
}
