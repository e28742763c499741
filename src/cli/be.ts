import { setFlagsFromString } from 'node:v8';
import { startBackend } from '../be/backend.ts';
import { parseAddress } from '../common/address.ts';
import { createLogger } from '../common/log.ts';
import { serveUntilStopped } from './lifecycle.ts';
import { secureNetwork } from './network.ts';
import type { SettingsOf } from './schema.ts';

export async function run({ fe = [], cacheSize, ...settings }: SettingsOf<'be'>): Promise<void> {
  // Fetched buffers count towards the heap's growth, so with a heap this small V8 would collect it all every 10 MB.
  setFlagsFromString('--heap-growing-percent=300');
  const log = createLogger('be', settings.logLevel);
  const peerHosts = fe.flatMap((address) => parseAddress(address)?.host ?? []);
  const network = secureNetwork(settings, peerHosts);
  const backend = await startBackend({ ...settings, ...network, frontends: fe, cacheSizeBytes: cacheSize }, log);
  serveUntilStopped(log, { port: backend.port, httpPort: backend.httpPort }, () => backend.stop());
}
