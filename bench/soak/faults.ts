/** The faults, one at a time, each with the failures that it may cause. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { BackendProcess } from '../../test/support/cluster.ts';
import type { Fault as StoreFault } from '../../test/support/fault-proxy.ts';
import { seededRandom } from '../support/random.ts';
import type { Actor, AnyActor } from './actor.ts';
import type { Failure } from './journal.ts';
import type { Rig } from './rig.ts';

type Processes = Pick<Rig, 'cluster' | 'victims'>;

interface Fault<R extends Processes> {
  name: string;
  /** Resolves once the cluster is whole again. */
  inflict: (rig: R, actor: AnyActor) => Promise<void>;
  excuses: (failure: Failure, rig: R) => boolean;
}

const STORE_FAULTS: StoreFault[] = ['throttle', 'error', 'reset', 'short', 'lose'];
const STORE_FAILURE_RATE = 0.1;
/** Long enough for FEs to give a BE up. */
const HANG_MS = 8000;
/** Every FE has had a heartbeat answered by then. */
const REJOIN_MS = 1500;

const nothing = (): boolean => false;

/** A Stream Load's body is on one BE, as is its cache, and a query cannot start again once it has sent rows. */
const cannotBeRetried = ({ kind, message }: Failure): boolean =>
  kind.startsWith('Stream Load') ||
  /part of its result had been delivered|may still be cached on backend/.test(message);

function onBackend(disturb: (backend: BackendProcess) => Promise<unknown>): Fault<Processes>['inflict'] {
  return async ({ cluster, victims }, actor) => {
    const backend = actor.pick(victims.backends);
    await disturb(backend);
    await cluster.waitForBackend(backend);
    await sleep(REJOIN_MS);
  };
}

async function disturbStore({ proxy }: Rig, forMs: number, choose: () => StoreFault | undefined): Promise<void> {
  proxy.chooseFault = choose;
  await sleep(forMs);
  proxy.chooseFault = () => undefined;
}

export const KILLS: Fault<Processes>[] = [
  {
    name: 'BE killed',
    inflict: onBackend((backend) => backend.kill().then(() => backend.start())),
    excuses: cannotBeRetried,
  },
  {
    name: 'FE killed',
    inflict: ({ victims: { frontend } }) => frontend.kill().then(() => frontend.start()),
    excuses: ({ frontend, message }, { victims }) =>
      frontend === victims.frontend || message.includes('send it again with the same label'),
  },
];

export const FAULTS: Fault<Rig>[] = [
  ...KILLS,
  {
    name: 'Store fails 10% of requests',
    inflict(rig, actor) {
      const random = seededRandom(actor.random());
      return disturbStore(
        rig,
        15_000,
        () => STORE_FAULTS[Math.floor((random() / STORE_FAILURE_RATE) * STORE_FAULTS.length)],
      );
    },
    excuses: nothing,
  },
  {
    name: 'BE restarted',
    inflict: onBackend((backend) => backend.stop().then(() => backend.start())),
    excuses: nothing,
  },
  {
    name: 'Catalog database restarted',
    inflict: ({ postgres }) => postgres.halt().then(postgres.start),
    excuses: ({ message }) => message.includes('The catalog database failed'),
  },
  {
    name: 'BE frozen',
    inflict: onBackend(async (backend) => {
      backend.pause();
      await sleep(HANG_MS);
      backend.resume();
    }),
    excuses: cannotBeRetried,
  },
  {
    name: 'Store down',
    inflict: (rig) => disturbStore(rig, HANG_MS, () => 'error'),
    excuses: ({ message }) => /InternalError|HTTP 500/.test(message),
  },
];

/** They take turns, so that a short run meets them all. */
export function inflictFault<R extends Processes>(faults: Fault<R>[], actor: Actor<R>, serial: number): Promise<void> {
  const { name, inflict, excuses } = faults[serial % faults.length] as Fault<R>;
  const { rig, journal } = actor.run;
  return journal.fault(
    name,
    (failure) => excuses(failure, rig),
    () => inflict(rig, actor),
  );
}
