/** Reads a table as it was. */
import { invalid } from '../../../common/errors.ts';
import { isPacked, simpleType, type Type } from '../../../common/types.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import { MAX_GAP_MS } from '../../catalog/thinning.ts';
import { renewLease } from '../../jobs/upkeep/leases.ts';
import { evaluateConstants } from '../../query/constants.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Moment } from '../../query/lake/lake.ts';
import type { AsOf, TableName } from '../../sql/ast.ts';
import type { ResolvedTable } from '../../sql/bind-context.ts';
import { bindScalar } from '../../sql/binder/bind.ts';
import { isOutside, shownDatabase } from '../../sql/catalog-names.ts';
import { quoteName } from '../../sql/names.ts';
import { castLiteral } from '../../sql/typing/cast-literal.ts';
import { hasDate } from '../../sql/typing/kinds.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import { timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import { readableTable, type StatementContext } from '../context.ts';
import { guardOf } from './guard.ts';
import { withGuard } from './read-table.ts';

const DATETIME: Type = { ...simpleType('DATETIME'), scale: 6 };

async function limitOf({ by, value }: AsOf, context: StatementContext): Promise<number> {
  const scalar = bindScalar(value, expressionContext(context));
  const [result = null] = await evaluateConstants([scalar], context.signal);
  if (by === 'version') {
    const text = hasDate(scalar.type) ? '' : castLiteral({ type: scalar.type, value: result }, simpleType('STRING'));
    if (typeof text === 'string' && /^\d{1,15}$/.test(text)) return Number(text);
    throw invalid('VERSION AS OF takes a whole number, as SHOW HISTORY lists them');
  }
  const isTime = hasDate(scalar.type) || scalar.type.kind === 'STRING';
  const local = isTime ? castLiteral({ type: scalar.type, value: result }, DATETIME) : null;
  if (typeof local !== 'bigint') throw invalid("TIME AS OF takes a time, such as '2024-01-31 09:30:00'");
  const zone = timeZoneNamed(context.variables.get('time_zone'));
  const offsetAt = (utc: bigint): bigint => wallClock(zone, utc) - utc;
  return Number((local - offsetAt(local - offsetAt(local))) / 1000n);
}

/** Clean-up claims files under the catalog's lock, so it has either finished with them or will see this. */
async function leaseSince(sinceMs: number, { services, activity, startedAtMs }: StatementContext): Promise<void> {
  activity.readsSinceMs = Math.min(activity.readsSinceMs ?? startedAtMs, sinceMs);
  await services.catalog.write([], (tx) => renewLease(tx, services.frontendAddress, services.sessions.all()));
}

/** With today's columns. Its files stay until the statement ends. */
export async function pastSnapshot(table: Table, asOf: AsOf, context: StatementContext): Promise<Snapshot> {
  const { timeline } = context.services;
  const limit = await limitOf(asOf, context);
  const name = `'${table.database}.${table.name}'`;
  const advice = `SHOW HISTORY FROM ${quoteName(table.name)} lists those that can be read`;
  const found = await timeline.upTo(table, asOf.by === 'version' ? 'version' : 'committed_at_ms', limit);
  const version = found?.version ?? 0;
  const next = await timeline.after(table, version);
  if (asOf.by === 'version' && !next && limit > version) throw invalid(`${name} has no version ${limit}; ${advice}`);
  if (asOf.by === 'time' && limit < table.createdAtMs) throw invalid(`${name} did not exist at that time`);

  const graceMs = context.variables.get('catalog_trash_expire_second') * 1000;
  const hasExpired = next !== undefined && next.committed_at_ms < context.startedAtMs - graceMs;
  const hasWholeHistory = !next || (next.version === 1 && next.operation !== 'UPGRADE');
  const isWanted = asOf.by === 'version' ? version === limit : found !== undefined || hasWholeHistory;
  if (isWanted && !hasExpired) {
    // Its files were in use until the next commit, which thinning may have forgotten.
    await leaseSince(
      next ? Math.max(found?.committed_at_ms ?? 0, next.committed_at_ms - MAX_GAP_MS) : context.startedAtMs,
      context,
    );
    const snapshot = await timeline.snapshotAt(table, version);
    if (snapshot) return snapshot;
  }
  const wanted = asOf.by === 'version' ? `Version ${limit} of ${name}` : `The version of ${name} at that time`;
  throw invalid(`${wanted} is no longer kept (catalog_trash_expire_second); ${advice}`);
}

/** Of an outside table. */
async function momentOf(asOf: AsOf, context: StatementContext): Promise<Moment> {
  if (asOf.by === 'time') return { timeMs: await limitOf(asOf, context) };
  const scalar = bindScalar(asOf.value, expressionContext(context));
  const [value = null] = await evaluateConstants([scalar], context.signal);
  if (value !== null && !isPacked(scalar.type)) return { version: formatValue(value, scalar.type) };
  throw invalid("VERSION AS OF takes a snapshot's id, as SHOW HISTORY lists them, or the name of a branch or a tag");
}

export async function readPastTable(name: TableName, asOf: AsOf, context: StatementContext): Promise<ResolvedTable> {
  const { database = '' } = name;
  if (isOutside(database)) {
    context.access.require('SELECT', database, name.name);
    context.activity.databases.add(shownDatabase(database));
    const moment = await momentOf(asOf, context);
    return { kind: 'stored', source: await context.services.lake.source(database, name.name, moment, context) };
  }
  const table = readableTable(context, name);
  const guard = guardOf(table, context.access);
  return withGuard({ kind: 'stored', source: await pastSnapshot(table, asOf, context) }, guard, context);
}
