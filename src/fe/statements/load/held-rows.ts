/** In a transaction, the rows of small INSERTs are checked at once and written later, so that a batch is one write. */
import { LRUCache } from 'lru-cache';
import { BulkheadError, toBulkheadError } from '../../../common/errors.ts';
import { MAX_SMALL_WRITE_BYTES } from '../../../common/limits.ts';
import { Stop } from '../../../common/stop.ts';
import type { Table } from '../../catalog/table.ts';
import { memoize } from '../../planner/memoize.ts';
import { detached } from '../../sql/detached.ts';
import { Activity } from '../../state/admission/activity.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { HeldRows } from '../../state/session/held-rows.ts';
import type { Transaction } from '../../state/session/transaction.ts';
import { type ValuesCheck, valuesCheck } from '../../write/check-values.ts';
import { changeOf } from '../../write/commit.ts';
import { writeSettingsOf } from '../../write/group/group-commit.ts';
import { wantsGroupCommit } from '../../write/group/settings.ts';
import { checkKeyOf } from '../../write/row-policy.ts';
import { rowsOfText, type ValuesColumns, type ValuesText, valuesShape, valuesWrite } from '../../write/values-text.ts';
import type { StatementContext } from '../context.ts';

/** Past this a transaction's rows are written, which then costs little beside their parsing. */
const MAX_HELD_BYTES = 8 * 1024 * 1024;
/** What a string costs besides its characters. */
const PART_OVERHEAD_BYTES = 32;
const WRITTEN = new BulkheadError('CANCELLED', 'The rows have been written');

/** A check knows the partitions of when it was made. */
const checksOf = memoize((_: Table) => new LRUCache<string, { passes?: ValuesCheck }>({ max: 16, ttl: 1000 }));

/** Throws what planning the write would. */
async function passes(held: HeldRows, text: string, context: StatementContext): Promise<boolean> {
  const { table, key, columns } = held;
  const { writer, heldTexts } = context.services;
  let check = checksOf(table).get(key);
  if (!check) {
    const rows = rowsOfText({ parts: [text], rowCount: 1 }, columns, heldTexts, context);
    check = { passes: valuesCheck(await writer.sinkOf(table, rows, context), [...columns.listed, ...columns.stamped]) };
    checksOf(table).set(key, check);
  }
  return check.passes?.(text) ?? false;
}

export interface RowsToHold {
  table: Table;
  columns: ValuesColumns;
  text: ValuesText;
}

/** False if the rows have to be written now, which also tells what is wrong with them. */
export async function holdRows(
  transaction: Transaction,
  { table, columns, text }: RowsToHold,
  context: StatementContext,
): Promise<boolean> {
  const { services, variables, activity } = context;
  const placement = services.placer.place(context);
  activity.placement = placement;
  const { key: shape } = valuesShape(columns, services.heldTexts);
  const settings = `${writeSettingsOf(variables)} ${checkKeyOf(table, context.access)}`;
  const key = `${placement.computeGroup.id} ${placement.group.id} ${settings} ${shape}`;
  const fresh = { table, key, columns, variables, placement, parts: [], rowCount: 0, bytes: 0 };
  const part = detached(text.parts.join(''));
  if (!(await passes(fresh, part, context))) return false;
  const earlier = transaction.held.get(table.id);
  const isUnlike = earlier && (earlier.table !== table || earlier.key !== key);
  if (isUnlike || transaction.heldBytes + part.length > MAX_HELD_BYTES) await writeHeldRows(transaction, context);
  transaction.requireAlive();
  const held: HeldRows = transaction.held.get(table.id) ?? fresh;
  transaction.held.set(table.id, held);
  held.parts.push(part);
  held.rowCount += text.rowCount;
  held.bytes += part.length + PART_OVERHEAD_BYTES;
  return true;
}

/** Under the settings and in the groups of the statements that gave the rows, with a slot that is free again after it. */
async function asTheirOwn(
  held: HeldRows,
  context: Execution,
  work: (own: Execution) => Promise<unknown>,
): Promise<void> {
  const stop = new Stop();
  const follow = (): void => stop.abort(context.signal.reason);
  const activity = new Activity('insert');
  activity.placement = held.placement;
  context.signal.throwIfAborted();
  context.signal.addEventListener('abort', follow);
  try {
    await work({ ...context, variables: held.variables, activity, signal: stop.signal });
  } finally {
    context.signal.removeEventListener('abort', follow);
    stop.abort(WRITTEN);
    activity.endPassage?.();
    for (const [run, usage] of activity.runs) context.activity.runs.set(run, usage);
    context.activity.isRestricted ||= activity.isRestricted;
    for (const address of activity.backends) context.activity.backends.add(address);
  }
}

/** They join the transaction. If they cannot, it is rolled back, since their statements have been answered. */
export async function writeHeldRows(transaction: Transaction, context: StatementContext): Promise<void> {
  const { writer, committer, heldTexts } = context.services;
  try {
    for (const held of transaction.held.values()) {
      await asTheirOwn(held, context, async (own) => {
        const written = await writer.writeRows(held.table, rowsOfText(held, held.columns, heldTexts, own), own);
        await committer.commit([changeOf(held.table, 'INSERT', written)], own);
      });
      transaction.held.delete(held.table.id);
      transaction.beginStatement();
    }
  } catch (error) {
    // A statement that is killed takes no other's rows with it.
    if (context.signal.aborted) throw error;
    const { code, message } = toBulkheadError(error);
    const why = `the rows of its earlier INSERTs could not be written: ${message}`;
    transaction.fail(new BulkheadError(code, `The transaction was rolled back, because ${why}`, { cause: error }));
    transaction.requireAlive();
  }
}

/** The rows, if a transaction does no more than one small INSERT would that stood alone. */
export function onlyHeldRows(transaction: Transaction): HeldRows | undefined {
  const { held, staged, label, readings, earlierReadings, characteristics } = transaction;
  const [only] = held.values();
  if (!only || held.size > 1 || staged.length > 0 || label !== undefined) return undefined;
  const mayConflict = only.table.key !== undefined || characteristics.isolation === 'SERIALIZABLE';
  if (mayConflict && readings.size + earlierReadings.size > 0) return undefined;
  return only.bytes <= MAX_SMALL_WRITE_BYTES && wantsGroupCommit(only.table, only.variables) ? only : undefined;
}

export function commitInGroup(held: HeldRows, context: StatementContext): Promise<void> {
  const { groupCommit, heldTexts } = context.services;
  return asTheirOwn(held, context, (own) =>
    groupCommit.write(valuesWrite(held.table, held.columns, held, heldTexts), own),
  );
}
