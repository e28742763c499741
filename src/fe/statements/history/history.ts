import { simpleType } from '../../../common/types.ts';
import { isInformationSchema, type Table } from '../../catalog/table.ts';
import type { Version } from '../../catalog/timeline.ts';
import { formatDateTime } from '../../sql/typing/calendar.ts';
import { timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import type { StatementContext } from '../context.ts';
import { type Cell, integerColumn, type ResultColumn, typedColumn } from '../result.ts';
import { visibleDatabases, visibleTables } from '../show/visible.ts';
import type { Demand, SystemTable } from '../system-table.ts';

const VERSIONS_PER_READ = 1000;

/** Each column's name in SHOW HISTORY, and in information_schema. */
const COLUMNS: [ResultColumn, string][] = [
  [integerColumn('Version'), 'VERSION'],
  [{ name: 'CommitTime', type: { ...simpleType('DATETIME'), scale: 3 } }, 'COMMIT_TIME'],
  [typedColumn('Operation'), 'OPERATION'],
  [typedColumn('User'), 'USER'],
  [integerColumn('AddedRows'), 'ADDED_ROWS'],
  [integerColumn('DeletedRows'), 'DELETED_ROWS'],
  [integerColumn('RowCount'), 'TABLE_ROWS'],
];

export const HISTORY_COLUMNS = COLUMNS.map(([column]) => column);

/** The versions that can be read, newest first, some at a time. */
export async function* historyOf(table: Table, context: StatementContext): AsyncGenerator<Cell[][]> {
  const { services, access, variables, startedAtMs } = context;
  const zone = timeZoneNamed(variables.get('time_zone'));
  const graceStartMs = startedAtMs - variables.get('catalog_trash_expire_second') * 1000;
  // A table may be shared with other tenants, whose users' names are not a reader's to know.
  const seesUsers = access.has('ALTER', table.database, table.name);
  const seesCounts = !access.isRestricted(table);
  const rowOf = ({ version, committed_at_ms, operation, user_name, ...counts }: Version): Cell[] => {
    const time = formatDateTime(wallClock(zone, BigInt(committed_at_ms) * 1000n), 3);
    const user = seesUsers || user_name === access.account.name ? user_name : '';
    const rows = [counts.added_rows, counts.deleted_rows, counts.row_count];
    return [version, time, operation, user || null, ...rows.map((count) => (seesCounts ? count : null))];
  };
  for (let before = Number.MAX_SAFE_INTEGER; ; ) {
    const versions = await services.timeline.before(table, before, VERSIONS_PER_READ);
    const oldest = versions.findIndex(({ committed_at_ms }) => committed_at_ms < graceStartMs);
    yield (oldest < 0 ? versions : versions.slice(0, oldest + 1)).map(rowOf);
    if (oldest >= 0 || versions.length < VERSIONS_PER_READ) return;
    before = (versions.at(-1) as Version).version;
  }
}

async function* rows(context: StatementContext, { admits }: Demand): AsyncGenerator<Cell[]> {
  for (const database of visibleDatabases(context)) {
    if (isInformationSchema(database) || !admits('TABLE_SCHEMA', database)) continue;
    for (const table of visibleTables(context, database)) {
      if (table.view || !admits('TABLE_NAME', table.name) || !context.access.canRead(database, table.name)) continue;
      for await (const some of historyOf(table, context)) yield* some.map((row) => [database, table.name, ...row]);
    }
  }
}

export const HISTORY_TABLES: Record<string, SystemTable> = {
  table_history: {
    columns: ['TABLE_SCHEMA', 'TABLE_NAME', ...COLUMNS.map(([column, name]) => ({ ...column, name }))],
    rows,
  },
};
