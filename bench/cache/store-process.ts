// The store and its proxy, in a process of their own so that their work does not delay the benchmark's clients.
import { type Fault, startFaultProxy } from '../../test/support/fault-proxy.ts';
import { startS3 } from '../../test/support/s3-server.ts';
import { seededRandom } from '../support/random.ts';
import type { StoreConditions } from './rig.ts';

const FAULTS: Fault[] = ['throttle', 'error', 'reset', 'short'];

const random = seededRandom(6);
const s3 = await startS3();
const proxy = await startFaultProxy(s3.endpoint);

process.on('message', ({ delayMs = proxy.delayMs, failureRate }: StoreConditions) => {
  proxy.delayMs = delayMs;
  if (failureRate !== undefined) proxy.chooseFault = () => FAULTS[Math.floor((random() / failureRate) * FAULTS.length)];
  process.send?.(proxy.counts);
  proxy.resetCounts();
});
process.once('disconnect', () => void Promise.all([proxy.close(), s3.stop()]));
process.send?.(proxy.endpoint);
