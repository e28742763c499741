import { startBackend } from '../be/backend.ts';
import { parseAddress } from '../common/address.ts';
import { useKeytab } from '../common/kerberos.ts';
import { createLogger } from '../common/log.ts';
import { serveUntilStopped } from './lifecycle.ts';
import { secureNetwork } from './network.ts';
import type { SettingsOf } from './schema.ts';

export async function run({ fe = [], cacheSize, ...settings }: SettingsOf<'be'>): Promise<void> {
  const log = createLogger('be', settings.logLevel);
  if (settings.kerberosKeytab) useKeytab(settings.kerberosKeytab, settings.dataDir);
  const peerHosts = fe.flatMap((address) => parseAddress(address)?.host ?? []);
  const network = secureNetwork(settings, peerHosts);
  const backend = await startBackend({ ...settings, ...network, frontends: fe, cacheSizeBytes: cacheSize }, log);
  serveUntilStopped(log, { port: backend.port, httpPort: backend.httpPort }, () => backend.stop());
}
