import { invalid } from '../../../common/errors.ts';
import { isActive, storedJob, storedJobs } from '../../catalog/jobs.ts';
import { EXPORT, type ExportRecord, endExport, exportOf } from '../../jobs/export/spec.ts';
import type { Expression } from '../../sql/ast.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { rowsWhere } from '../evaluate.ts';
import { type Cell, integerColumn, listing, type StatementResult } from '../result.ts';
import { type Paging, pageOf, showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';

interface Selection {
  database: string | null;
  where: Expression | null;
}

export interface ShowExportStatement extends Selection, Paging {
  kind: 'show export';
}

export interface CancelExportStatement extends Selection {
  kind: 'cancel export';
}

const COLUMNS = {
  JobId: ({ stored }) => stored.id,
  Label: ({ spec }) => spec.label,
  State: ({ stored }) => (stored.status === 'RUNNING' ? 'EXPORTING' : stored.status),
  Progress: ({ progress }) => `${progress.percent}%`,
  TaskInfo: ({ spec }) => JSON.stringify({ db: spec.database, tbl: spec.table, format: spec.format }),
  Path: ({ spec }) => spec.path,
  CreateTime: ({ stored }, context) => showTime(context, stored.created_at_ms),
  StartTime: ({ stored }, context) => showTime(context, stored.started_at_ms),
  FinishTime: ({ stored }, context) => showTime(context, isActive(stored) ? null : stored.finished_at_ms),
  Timeout: ({ spec }) => spec.timeoutSeconds,
  ErrorMsg: ({ stored }) => stored.message || null,
  OutfileInfo: ({ progress: { totals } }) =>
    totals
      ? JSON.stringify([
          [{ fileNumber: totals.files, totalRows: totals.rows, fileSize: totals.bytes, url: totals.url }],
        ])
      : null,
  QueryId: ({ progress }) => progress.queryId ?? null,
} satisfies Record<string, (job: ExportRecord, context: StatementContext) => Cell>;

const NAMES = Object.keys(COLUMNS);

/** Users see their own, and admins everyone's. */
async function visibleExports({ access, services }: StatementContext): Promise<ExportRecord[]> {
  const owners = access.ownersIn(services.directory.current);
  const all = await services.catalog.read((tx) => storedJobs(tx, EXPORT, 'all'));
  return all.filter(({ owner_id }) => owners?.includes(owner_id ?? -1) ?? true).map(exportOf);
}

export const EXPORT_TABLES: Record<string, SystemTable> = {
  export_jobs: {
    columns: systemColumns(`JOB_ID:BIGINT LABEL DB_NAME TABLE_NAME STATE PROGRESS:BIGINT PATH CREATE_TIME:DATETIME
      FINISH_TIME:DATETIME ROWS:BIGINT BYTES:BIGINT ERROR_MSG URL`),
    rows: async (context) =>
      (await visibleExports(context)).map((job) => {
        const {
          stored,
          spec,
          progress: { percent, totals },
        } = job;
        const { State, CreateTime, FinishTime, ErrorMsg } = COLUMNS;
        return [
          ...[stored.id, spec.label, spec.database, spec.table, State(job), percent, spec.path],
          ...[CreateTime(job, context), FinishTime(job, context), totals?.rows ?? null, totals?.bytes ?? null],
          ...[ErrorMsg(job), totals?.url ?? null],
        ];
      }),
  },
};

async function selectRows({ database: named, where }: Selection, context: StatementContext): Promise<Cell[][]> {
  const database = databaseOf(context, named ?? undefined);
  context.access.requireVisible(database);
  const rows = (await visibleExports(context))
    .filter(({ spec }) => spec.database === database)
    .map((job) => Object.values(COLUMNS).map((cell) => cell(job, context)));
  if (!where) return rows;
  // To Doris's WHERE, the first column is ID.
  const withIds = rows.map((row) => [...row, row[0] as Cell]);
  return (await rowsWhere(context, [...NAMES, 'Id'], withIds, where)).map((row) => row.slice(0, -1));
}

export async function showExport(statement: ShowExportStatement, context: StatementContext): Promise<StatementResult> {
  const columns = NAMES.map((name) => (name === 'JobId' || name === 'Timeout' ? integerColumn(name) : name));
  return listing(columns, pageOf(NAMES, await selectRows(statement, context), statement, 'SHOW EXPORT'));
}

/** From now on they cannot publish. */
export async function cancelExport(
  statement: CancelExportStatement,
  context: StatementContext,
): Promise<StatementResult> {
  const rows = await selectRows(statement, context);
  const ids = rows.filter(([, , state]) => state === 'PENDING' || state === 'EXPORTING').map(([id]) => id as number);
  const message = `Cancelled by ${context.session.account.name}`;
  const affectedRows = await context.services.catalog.write([], async (tx) => {
    let count = 0;
    for (const id of ids) {
      const stored = await storedJob(tx, id);
      const job = stored && isActive(stored) ? exportOf(stored) : undefined;
      if (!job || job.progress.drafts) continue;
      await endExport(tx, job, { message });
      count++;
    }
    return count;
  });
  if (affectedRows > 0) return { kind: 'ok', affectedRows };
  throw invalid('No export that you may cancel matches, or it is already publishing its files; see SHOW EXPORT');
}
