/** Doris's CREATE JOB and StarRocks's SUBMIT TASK, which make the same thing. */
import { invalid } from '../../../common/errors.ts';
import { MAX_VIEW_LENGTH } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { isActive, jobsTopic } from '../../catalog/jobs.ts';
import { type Spec, saveTask, TASK, type Task } from '../../jobs/tasks/spec.ts';
import type { TableName } from '../../sql/ast.ts';
import { checkName, propertyMap } from '../../sql/names.ts';
import { parseScript } from '../../sql/parse.ts';
import { refuse } from '../../sql/refuse.ts';
import { redactSql } from '../../state/session/redact.ts';
import { changesSchema, resolveTable, type StatementContext, type StatementFamily } from '../context.ts';
import { listing, OK, type StatementResult } from '../result.ts';
import {
  cancelRuns,
  checkSettings,
  createTask,
  firstDueMs,
  scheduleOf,
  setPaused,
  settingsOf,
  type WrittenSchedule,
} from './define.ts';
import { visibleJobs } from './visible.ts';

interface CreateTask {
  kind: 'create task';
  isJob: boolean;
  name: string | null;
  schedule: WrittenSchedule;
  properties: [string, string][];
  comment: string;
  write: { kind: string; table?: TableName };
  sql: string;
}

type TaskStatement =
  | CreateTask
  | { kind: 'pause task'; name: string; pauses: boolean }
  | { kind: 'drop task'; name: string; ifExists: boolean }
  | { kind: 'cancel task'; name: string; runId: number | null };

/** Each commits once, and a run's end with it. An export publishes its files just before its run's end is recorded. */
const WRITES = ['insert', 'update', 'delete', 'merge', 'truncate', 'create table as', 'insert into files'];

/** Each user has names of their own. An admin may also give a job's id, for when several users have the name. */
async function findJob(tx: CatalogTransaction, name: string, context: StatementContext): Promise<Task | undefined> {
  const visible = await visibleJobs(tx, context);
  const named = visible.filter(({ spec }) => spec.name === name);
  const own = named.find(({ stored }) => stored.owner_id === context.access.account.id);
  if (own || named.length === 1) return own ?? named[0];
  if (named.length > 1) throw invalid(`Several users have a job '${name}'; give its id in place of the name`);
  return visible.find(({ stored }) => `${stored.id}` === name);
}

const unknownJob = (name: string) => invalid(`There is no job '${name}' of yours`);

async function changeJob(
  name: string,
  context: StatementContext,
  change: (tx: CatalogTransaction, task: Task) => Promise<void>,
): Promise<StatementResult> {
  await context.services.catalog.write([], async (tx) => {
    const task = await findJob(tx, name, context);
    if (!task) throw unknownJob(name);
    if (!isActive(task.stored)) throw invalid(`The job '${name}' has ended`);
    await change(tx, task);
  });
  return OK;
}

async function create(statement: CreateTask, context: StatementContext): Promise<StatementResult> {
  const { write, sql, comment } = statement;
  const { secrets } = context.services;
  const name = statement.name ?? `${write.kind.split(' ')[0]}-${context.queryId}`;
  checkName('job', name);
  if (!WRITES.includes(write.kind)) refuse('Scheduling a statement that writes no rows');
  if (sql.length > MAX_VIEW_LENGTH) throw invalid(`A job's statement has at most ${MAX_VIEW_LENGTH} characters`);
  if (context.parameters.length > 0) throw invalid("A job's statement cannot have parameters");
  if (write.kind === 'insert' && write.table) resolveTable(context, write.table, 'LOAD');
  const properties = Object.fromEntries(propertyMap(statement.properties));
  const unknown = Object.keys(properties).find((key) => !/^(session\..+|(workload|resource)_group)$/.test(key));
  if (unknown) refuse(`The property '${unknown}' of a job`);

  const settings = settingsOf(context);
  const shown = redactSql(sql);
  const hints = parseScript(sql, settings.variables.sql_mode)[0]?.hints ?? [];
  const stored = { sql: shown, sealed: shown === sql ? undefined : await secrets.seal(sql), hints };
  const schedule = await scheduleOf(statement.schedule, context);
  const spec: Spec = { name, schedule, statement: stored, properties, comment, ...settings };
  checkSettings(spec, context);
  await createTask({ spec, dueAtMs: firstDueMs(schedule, context) }, context, async (tx) => {
    const holder = (await visibleJobs(tx, context)).find(
      (other) => other.spec.name === name && other.stored.owner_id === context.access.account.id,
    )?.stored;
    if (holder && isActive(holder)) throw invalid(`The job '${name}' already exists`);
    if (holder) await tx.deleteFrom('jobs').where('id', '=', holder.id).execute();
  });
  return statement.isJob ? OK : listing(['TaskName', 'Status'], [[name, 'SUBMITTED']]);
}

export const taskStatements: StatementFamily<TaskStatement> = {
  'create task': changesSchema(create),

  'pause task': changesSchema(({ name, pauses }, context) =>
    changeJob(name, context, (tx, task) => {
      setPaused(task, pauses);
      return saveTask(tx, task);
    }),
  ),

  'cancel task': ({ name, runId }, context) =>
    changeJob(name, context, (tx, { stored }) => cancelRuns(tx, stored.id, runId, context.access.account.name)),

  'drop task': changesSchema(async ({ name, ifExists }, context) => {
    await context.services.catalog.write([jobsTopic(TASK)], async (tx) => {
      const task = await findJob(tx, name, context);
      if (task) await tx.deleteFrom('jobs').where('id', '=', task.stored.id).execute();
      else if (!ifExists) throw unknownJob(name);
    });
    return OK;
  }),
};
