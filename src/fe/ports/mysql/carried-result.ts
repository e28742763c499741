/** The rest of a large result, which a carrier takes from its BE and writes to its client. */
import type { RunTask } from '../../../common/carriers/carriers.ts';
import type { Trip } from '../../../common/carriers/contract.ts';
import { received, type SentError, sendable } from '../../../common/thread-calls.ts';
import type { Parcel } from '../../../generated/table.ts';
import type { Relay } from '../../query/run-plan.ts';
import { ReaderWatch } from '../../state/admission/reader-watch.ts';
import type { Execution } from '../../state/session/execution.ts';
import { type ChannelLoan, type ChannelReturn, PacketChannel } from './channel.ts';

interface Order {
  parcel: Parcel;
  loan: ChannelLoan;
  patienceMs: number;
  timeoutMs: number;
}

/** It comes once no more rows will be written, which may be long before the client has read them. */
interface Outcome {
  rowCount: number;
  sequenceId: number;
  failure: SentError | undefined;
}

type News = 'stalled' | 'reading' | Outcome;

/** A carrier's task. */
export async function relayRows(
  { parcel, loan, patienceMs, timeoutMs }: Order,
  trip: Trip<News>,
): Promise<ChannelReturn> {
  const channel = PacketChannel.borrow(loan);
  const reader = new ReaderWatch({
    patienceMs,
    giveUp: () => void trip.ask('stalled'),
    takeBack: () => trip.ask('reading'),
  });
  let rowCount = 0;
  let failure: SentError | undefined;
  channel.closed.addEventListener('abort', () => trip.abort(channel.closed.reason));
  try {
    await trip.collect(parcel, (rows) => {
      rowCount += rows.rowCount;
      channel.writeFramed(rows.data, rows.nextSequenceId);
      const flushing = channel.flush(timeoutMs);
      if (!flushing) return;
      reader.wait();
      return flushing.then(() => (trip.signal.aborted ? undefined : reader.resume()));
    });
  } catch (error) {
    failure = sendable(error);
  }
  reader.stop();
  void trip.ask({ rowCount, sequenceId: channel.sequenceId, failure });
  return channel.giveBack(timeoutMs);
}

export function relayTo(channel: PacketChannel, run: RunTask, { activity, variables }: Execution): Relay {
  return async ({ parcel, payer, patience, signal }) => {
    const timeoutMs = variables.get('net_write_timeout') * 1000;
    await channel.flush(timeoutMs, signal);
    const outcome = await new Promise<Outcome>((resolve, reject) => {
      const answer = async (news: News): Promise<void> => {
        if (typeof news === 'object') return resolve(news);
        return news === 'stalled' ? patience.giveUp() : patience.takeBack();
      };
      const { patienceMs } = patience;
      channel
        .lend((loan) => run(relayRows, { parcel, loan, patienceMs, timeoutMs }, { payer, signal, answer }))
        .catch(reject);
    });
    activity.returnedRows += outcome.rowCount;
    channel.sequenceId = outcome.sequenceId;
    if (outcome.failure) throw received(outcome.failure);
  };
}
