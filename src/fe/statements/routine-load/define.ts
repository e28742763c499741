/** CREATE and ALTER check a job as far as Kafka's offsets, so that a mistake shows at once. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_ROUTINE_LOADS } from '../../../common/limits.ts';
import { createJob, storedJobs } from '../../catalog/jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { surveyTopic } from '../../jobs/routine-load/job.ts';
import { readSettings } from '../../jobs/routine-load/settings.ts';
import {
  BEGINNING,
  checkCertificate,
  openSource,
  readSource,
  requireAllowedBrokers,
  type Source,
  sealSource,
} from '../../jobs/routine-load/source.ts';
import {
  NO_COUNTS,
  type Progress,
  type Properties,
  ROUTINE_LOAD,
  type RoutineLoad,
  routineLoadOf,
  type Spec,
} from '../../jobs/routine-load/spec.ts';
import { rowsOfTopic } from '../../jobs/routine-load/topic-rows.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { TableName } from '../../sql/ast.ts';
import { chooseComputeGroup } from '../../state/session/compute-group.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { findLoad } from './find.ts';

interface Definition {
  job: TableName;
  clauses: Spec['clauses'];
  properties: [string, string][];
  source: [string, string][];
}

export interface CreateRoutineLoad extends Definition, Pick<Spec, 'table' | 'mergeType' | 'comment'> {
  kind: 'create routine load';
}

export interface AlterRoutineLoad extends Definition {
  kind: 'alter routine load';
}

const DEFAULT_OFFSETS = ['property.kafka_default_offsets', 'kafka_default_offsets'];

function propertiesOf(pairs: [string, string][]): Properties {
  const properties = Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value]));
  if (Object.keys(properties).length < pairs.length) throw invalid('A property is given twice');
  return properties;
}

const without = (properties: Properties, names: string[]): Properties =>
  Object.fromEntries(Object.entries(properties).filter(([name]) => !names.includes(name)));

type Draft = Omit<Spec, 'source' | 'sealed'>;

/** Gives where each partition starts, and the workload group. Those in `kept` start there unless `source` names a place. */
async function check(
  table: Table,
  draft: Draft,
  source: Source,
  kept: Progress['offsets'],
  context: StatementContext,
): Promise<Pick<Progress, 'offsets' | 'ends' | 'workloadGroup'>> {
  const { cluster, rpc, placer } = context.services;
  const { topic, partitions } = source;
  requireAllowedBrokers(topic, context);
  checkCertificate(topic);
  const settings = readSettings(draft);
  const session = { ...context.session, computeGroup: draft.computeGroup };
  const execution = { ...context, session, variables: context.variables.withHints(settings.hints) };
  rowsOfTopic(table, settings, { topic, ranges: [] }, expressionContext(execution));
  const workloadGroup = placer.place(execution).group.name;
  const starts = Object.fromEntries([
    ...(partitions ?? []).map((partition) => [partition, source.defaultStart]),
    ...Object.entries(kept).map(([partition, offset]) => [partition, { offset }]),
    ...Object.entries(source.starts),
  ]);
  const request = { topic, starts, others: partitions ? undefined : source.defaultStart, reportTo: '', workloadGroup };
  const [backend] = cluster.requireBackends(chooseComputeGroup(cluster, execution));
  const ranges = backend ? await surveyTopic(rpc, backend, request, context.signal) : [];
  return {
    offsets: Object.fromEntries(ranges.map(({ partition, from }) => [partition, from])),
    ends: Object.fromEntries(ranges.map(({ partition, to }) => [partition, to])),
    workloadGroup,
  };
}

export async function createRoutineLoad(
  statement: CreateRoutineLoad,
  context: StatementContext,
): Promise<StatementResult> {
  const { catalog, cluster, databases, secrets } = context.services;
  const { job, clauses, mergeType, comment } = statement;
  const table = resolveTable(context, { database: job.database, name: statement.table }, 'LOAD');
  const { variables, session } = context;
  const workloadGroup = variables.get('workload_group');
  const properties: Properties = {
    timezone: variables.get('time_zone'),
    ...(workloadGroup && { workload_group: workloadGroup }),
    ...propertiesOf(statement.properties),
  };
  const draft = {
    name: job.name,
    tableId: table.id,
    database: table.database,
    table: table.name,
    mergeType,
    clauses,
    sqlMode: variables.get('sql_mode'),
    properties,
    computeGroup: chooseComputeGroup(cluster, context),
    clientHost: session.clientHost,
    comment,
  };
  const given = propertiesOf(statement.source);
  const places = await check(table, draft, readSource(given, properties.timezone as string), {}, context);
  const spec: Spec = { ...draft, ...(await sealSource(without(given, ['kafka_offsets']), secrets)) };
  const progress: Progress = { ...places, counts: NO_COUNTS, window: { rows: 0, bad: 0 }, samples: [] };
  const row = {
    kind: ROUTINE_LOAD,
    owner_id: session.account.id,
    spec: JSON.stringify(spec),
    progress: JSON.stringify(progress),
  };
  // Another user's job may be left from a database of this name that was dropped.
  const holdsName = ({ stored, spec: { tableId } }: RoutineLoad): boolean =>
    stored.owner_id === row.owner_id || databases.withId(tableId) !== undefined;
  const id = await createJob(catalog, row, MAX_ROUTINE_LOADS, async (tx) => {
    const others = (await storedJobs(tx, ROUTINE_LOAD, 'unended')).map(routineLoadOf);
    if (
      others.some((other) => other.spec.database === spec.database && other.spec.name === spec.name && holdsName(other))
    ) {
      throw invalid(`The name '${spec.name}' is taken by a Routine Load that has not been stopped`);
    }
  });
  if (id !== undefined) return OK;
  throw new BulkheadError('LIMIT_EXCEEDED', `A cluster has at most ${MAX_ROUTINE_LOADS} Routine Loads; stop one first`);
}

export async function alterRoutineLoad(
  statement: AlterRoutineLoad,
  context: StatementContext,
): Promise<StatementResult> {
  const { catalog, databases, secrets } = context.services;
  const { stored, spec, progress } = await catalog.read((tx) => findLoad(tx, statement.job, context));
  if (stored.status !== 'PAUSED')
    throw invalid('Only a paused Routine Load can be altered; run PAUSE ROUTINE LOAD first');
  const { database, name } = databases.withId(spec.tableId) ?? { database: spec.database, name: spec.table };
  const table = resolveTable(context, { database, name }, 'LOAD');
  const given = propertiesOf(statement.source);
  const isGiven = (names: string[]): boolean => names.some((one) => one in given);
  // Otherwise whoever may alter the job could have its password sent to a server of theirs.
  const movesSecrets = Object.keys(given).some((one) => /^kafka_broker_list$|security|sasl\.mech|ssl\./.test(one));
  const [lacking] = movesSecrets ? Object.keys(without(spec.sealed, Object.keys(given))) : [];
  if (lacking) throw invalid(`Give '${lacking}' again to change where or how it is sent`);

  const draft = {
    ...spec,
    tableId: table.id,
    clauses: { ...spec.clauses, ...statement.clauses },
    properties: { ...spec.properties, ...propertiesOf(statement.properties) },
  };
  const replaced = [...Object.keys(given), ...(isGiven(DEFAULT_OFFSETS) ? DEFAULT_OFFSETS : [])];
  const earlier = await openSource(
    { source: without(spec.source, replaced), sealed: without(spec.sealed, replaced) },
    secrets,
  );
  const merged = { ...earlier, ...given };
  const source = readSource(merged, draft.properties.timezone as string);
  const startsOver = source.topic.name !== spec.source.kafka_topic || isGiven(DEFAULT_OFFSETS);
  // As in the peers, kafka_partitions with kafka_offsets moves those partitions, and leaves the others as they are.
  const onlyMoves = 'kafka_offsets' in given && source.topic.name === spec.source.kafka_topic;
  const listed = spec.source.kafka_partitions?.split(',').map(Number);
  const partitions = onlyMoves ? listed && [...new Set([...listed, ...(source.partitions ?? [])])] : source.partitions;
  const kept = Object.entries(startsOver ? {} : progress.offsets).filter(
    ([one]) => partitions?.includes(Number(one)) ?? true,
  );
  const defaultStart = startsOver ? source.defaultStart : BEGINNING;
  const places = await check(table, draft, { ...source, partitions, defaultStart }, Object.fromEntries(kept), context);

  const stays = {
    ...without(merged, ['kafka_offsets', 'kafka_partitions']),
    ...(partitions && { kafka_partitions: partitions.join() }),
  };
  const changes = {
    spec: JSON.stringify({ ...draft, ...(await sealSource(stays, secrets)) }),
    progress: JSON.stringify({ ...progress, ...places }),
  };
  const asRead = { id: stored.id, status: stored.status, spec: stored.spec, progress: stored.progress };
  const altered = await catalog.write([], (tx) =>
    tx
      .updateTable('jobs')
      .set(changes)
      .where((where) => where.and(asRead))
      .returning('id')
      .execute(),
  );
  if (altered.length > 0) return OK;
  throw new BulkheadError('CONFLICT', 'Another statement changed the Routine Load meanwhile; try again');
}
