import { slices } from '../../../common/lists.ts';
import { PayloadWriter } from '../../../common/mysql/payload.ts';
import { Status } from '../../../common/mysql/protocol.ts';
import type { Soon } from '../../../common/soon.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Session } from '../../state/session/session.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { ResultColumn, RowFormat, StatementResult } from '../../statements/result.ts';
import { relayTo } from './carried-result.ts';
import type { PacketChannel } from './channel.ts';
import { columnPacket, eofPacket, okPacket } from './replies.ts';
import { encodeRow } from './rows.ts';

const ROWS_PER_STEP = 16;

/** A kept plan's columns are the same objects each time. */
const describeColumn = memoize(columnPacket);
const describeCount = memoize(({ length }: readonly ResultColumn[]) =>
  new PayloadWriter().lengthEncoded(length).finish(),
);

export function statusOf(session: Session): number {
  const autocommit = session.variables.get('autocommit') ? Status.AUTOCOMMIT : 0;
  return autocommit | (session.transaction ? Status.IN_TRANSACTION : 0);
}

export function writeColumns(channel: PacketChannel, columns: readonly ResultColumn[], status: number): void {
  for (const column of columns) channel.write(describeColumn(column));
  channel.write(eofPacket(status));
}

/** What comes before a result's rows. */
export function writeHeading(channel: PacketChannel, columns: readonly ResultColumn[], status: number): void {
  channel.write(describeCount(columns));
  writeColumns(channel, columns, status);
}

/** Queues a statement's whole reply, flushing only as much of it as a large result needs. */
export async function sendResult(
  channel: PacketChannel,
  result: StatementResult,
  context: StatementContext,
  { format, moreResults }: { format: RowFormat; moreResults: boolean },
): Promise<void> {
  const { session, variables, signal } = context;
  const status = statusOf(session) | (moreResults ? Status.MORE_RESULTS : 0);
  if (result.kind === 'ok') return channel.write(okPacket(status, result.affectedRows, result.info, result.insertId));

  const { columns } = result;
  const flush = (): Soon<void> => channel.flush(variables.get('net_write_timeout') * 1000, signal);
  let started = false;
  const start = (): void => {
    if (started) return;
    started = true;
    writeHeading(channel, columns, status);
  };
  if (result.kind === 'rows') {
    start();
    const write = (rows: typeof result.rows): void => {
      for (const cells of rows) channel.write(encodeRow(cells, columns, format));
    };
    if (result.rows.length <= ROWS_PER_STEP) write(result.rows);
    else {
      for await (const rows of inTurns(slices(result.rows, ROWS_PER_STEP))) {
        write(rows);
        if (channel.shouldFlush) await flush();
      }
    }
  } else {
    // The rows follow the column count, the columns and their EOF.
    await result.read(
      format,
      (channel.sequenceId + columns.length + 2) & 0xff,
      (batch) => {
        start();
        channel.writeFramed(batch.data, batch.nextSequenceId);
        return channel.shouldFlush ? flush() : undefined;
      },
      relayTo(channel, context.services.carriers.run, context),
    );
    start();
  }
  channel.write(eofPacket(status));
}
