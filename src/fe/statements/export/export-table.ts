/** EXPORT TABLE is checked at once. Its job reads the statement again, as its user is by then. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_EXPORTS, MAX_EXPORTS_PER_USER, MAX_VIEW_LENGTH } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { createJob, isActive, storedJobs } from '../../catalog/jobs.ts';
import type { ReadExport } from '../../jobs/export/job.ts';
import { EXPORT, exportOf, type Progress, type Spec } from '../../jobs/export/spec.ts';
import { Options } from '../../query/external/options.ts';
import type { Expression, Query, SelectItem, TableName } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { checkName } from '../../sql/names.ts';
import { parseScript } from '../../sql/parse.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import { chooseComputeGroup } from '../../state/session/compute-group.ts';
import { redactSql } from '../../state/session/redact.ts';
import { oneOf } from '../../state/session/variable-kinds.ts';
import { readDestination } from '../../write/export/destination.ts';
import { fileRows } from '../../write/export/file-columns.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import type { StatementResult } from '../result.ts';
import type { Services } from '../services.ts';

export interface ExportTableStatement {
  kind: 'export table';
  table: TableName;
  partitions: PartitionNames | null;
  columns: string[] | null;
  where: Expression | null;
  uri: string;
  properties: [string, string][];
  sql: string;
}

/** The job has these as the session did. */
const KEPT_VARIABLES = [
  'time_zone',
  'workload_group',
  'exec_mem_limit',
  'insert_timeout',
  'disable_file_cache',
] as const;

function queryOf({ table, partitions, where }: ExportTableStatement, columns: string[] | null): Query {
  const named = (name: string): SelectItem => ({
    kind: 'expression',
    value: { kind: 'name', qualifier: [], name },
    alias: null,
    text: name,
  });
  const items = columns?.map(named) ?? [{ kind: 'star', qualifier: [], except: [] }];
  const from = { kind: 'table', table, alias: null, ...(partitions && { partitions }) } as const;
  const rest = { groupBy: [], having: null, windows: [], qualify: null };
  const body = { kind: 'select', distinct: false, items, from, where, ...rest } as const;
  return { kind: 'query', with: [], body, orderBy: [], limit: null };
}

function readStatement(statement: ExportTableStatement, context: StatementContext) {
  const options = new Options(statement.properties);
  const destination = readDestination(statement.uri, options, context);
  const label = options.text('label');
  const listed = options.text('columns')?.split(',');
  if (listed && statement.columns) throw invalid('The columns are listed twice');
  const columns = statement.columns ?? listed?.map((name) => name.trim().replace(/^`(.+)`$/s, '$1')) ?? null;
  const settings = {
    insert_timeout: options.text('timeout'),
    exec_mem_limit: options.text('exec_mem_limit', 'load_mem_limit'),
  };
  const hints = Object.entries(settings).filter((hint): hint is [string, string] => hint[1] !== undefined);
  // Every export reads one snapshot, on all the threads that its workload group allows.
  options.count('parallelism');
  options.value('data_consistency', oneOf('partition', 'none'));
  options.refuseUnread('An export in this format');
  return { destination, label, hints, bind: () => bindQuery(queryOf(statement, columns), bindContext(context)) };
}

export function exportReader(services: Services): ReadExport {
  return (sql, execution) => {
    const [parsed] = parseScript<ExportTableStatement>(sql, execution.variables.get('sql_mode'));
    return readStatement(parsed?.statement as ExportTableStatement, Object.assign(execution, { services }));
  };
}

function readsSession(node: unknown): boolean {
  if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return false;
  return (
    ('kind' in node && (node.kind === 'variable' || node.kind === 'parameter')) ||
    Object.values(node).some(readsSession)
  );
}

async function requireRoom(tx: CatalogTransaction, spec: Spec, { access }: StatementContext): Promise<void> {
  const own = (await storedJobs(tx, EXPORT, 'all')).filter(({ owner_id }) => owner_id === access.account.id);
  const holder = own
    .map(exportOf)
    .find(
      (job) =>
        job.stored.status !== 'CANCELLED' && job.spec.label === spec.label && job.spec.database === spec.database,
    );
  if (holder) throw invalid(`Label '${spec.label}' has already been used, by export ${holder.stored.id}`);
  if (own.filter(isActive).length >= MAX_EXPORTS_PER_USER) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A user has at most ${MAX_EXPORTS_PER_USER} unfinished exports`);
  }
}

export async function submitExport(
  statement: ExportTableStatement,
  context: StatementContext,
): Promise<StatementResult> {
  const { services, session } = context;
  const { sql, table } = statement;
  const database = databaseOf(context, table.database);
  if (sql.length > MAX_VIEW_LENGTH) throw invalid(`EXPORT TABLE has at most ${MAX_VIEW_LENGTH} characters`);
  if (readsSession(statement.where))
    throw invalid('EXPORT TABLE outlives its session, so it takes no variables or parameters');
  const { destination, label = `export_${context.queryId}`, hints, bind } = readStatement(statement, context);
  checkName('label', label);
  fileRows(await bind(), destination);
  const variables = context.variables.withHints(hints);
  services.placer.place(context);
  const path = `${destination.root}/${destination.target.prefix}`;
  const spec: Spec = {
    label,
    database,
    table: table.name,
    path,
    format: destination.layout.format.toLowerCase(),
    timeoutSeconds: variables.get('insert_timeout'),
    sql: redactSql(sql),
    sealed: await services.secrets.seal(sql),
    session: {
      database: session.database,
      sqlMode: variables.get('sql_mode'),
      hints: KEPT_VARIABLES.map((name) => [name, `${variables.read(name)}`]),
      computeGroup: chooseComputeGroup(services.cluster, context),
      clientHost: session.clientHost,
    },
  };
  const progress: Progress = { tries: 0, percent: 0 };
  const row = {
    kind: EXPORT,
    owner_id: session.account.id,
    spec: JSON.stringify(spec),
    progress: JSON.stringify(progress),
  };
  const id = await createJob(services.catalog, row, MAX_EXPORTS, (tx) => requireRoom(tx, spec, context));
  if (id === undefined)
    throw new BulkheadError('LIMIT_EXCEEDED', `A cluster has at most ${MAX_EXPORTS} unfinished exports`);
  return { kind: 'ok', info: `JobId: ${id}  Label: ${label}` };
}
