/** The tasks by which a carrier takes rows out of the engine and puts them in. */
import type { Trip } from '../../common/carriers/contract.ts';
import { release } from '../../common/release.ts';
import { unlessAborted } from '../../common/stop.ts';
import type { Parcel } from '../../generated/table.ts';
import { type FragmentLoan, fragmentFunctions, stopListening, tapRows } from '../engine/native-fragment.ts';

/** Sends a fragment's parcel. */
export async function sendRows(loan: FragmentLoan, trip: Trip): Promise<void> {
  const native = fragmentFunctions();
  const fragment = native.borrowFragment(loan);
  let sent = Promise.resolve();
  const drained = new Promise<void>((resolve, reject) =>
    tapRows(fragment, (event) => {
      if (event.kind !== 'rows') return resolve(sent);
      sent = Promise.all([sent, trip.send(event.rows)]).then(() => native.acknowledgeRows(fragment));
      sent.catch(reject);
    }),
  );
  try {
    await unlessAborted(drained, trip.signal);
  } finally {
    stopListening(fragment);
    native.closeFragment(fragment);
  }
}

/** Collects a sender's parcel into an exchange. Its question is answered once that has room again. */
export async function feedExchange(
  { loan, exchange, parcel }: { loan: FragmentLoan; exchange: number; parcel: Parcel },
  trip: Trip,
): Promise<void> {
  const native = fragmentFunctions();
  const fragment = native.borrowFragment(loan);
  try {
    await trip.collect(parcel, (rows) => {
      const hasRoom = native.pushRows(fragment, exchange, rows);
      release([rows.data]);
      return hasRoom ? undefined : trip.ask();
    });
  } finally {
    native.closeFragment(fragment);
  }
}
