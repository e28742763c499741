import { useKeytab } from '../common/kerberos.ts';
import { createLogger } from '../common/log.ts';
import { startFrontend } from '../fe/frontend.ts';
import { serveUntilStopped } from './lifecycle.ts';
import { secureNetwork } from './network.ts';
import type { SettingsOf } from './schema.ts';

export async function run(settings: SettingsOf<'fe'>): Promise<void> {
  const log = createLogger('fe', settings.logLevel);
  if (settings.kerberosKeytab) useKeytab(settings.kerberosKeytab, settings.dataDir);
  const { queryPort, httpPort, rpcPort, stop } = await startFrontend({ ...settings, ...secureNetwork(settings) }, log);
  serveUntilStopped(log, { queryPort, httpPort, rpcPort }, stop);
}
