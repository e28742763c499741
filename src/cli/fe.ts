import { useKeytab } from '../common/kerberos.ts';
import { createLogger } from '../common/log.ts';
import { startFrontend } from '../fe/frontend.ts';
import { isSupervisor, ownSettings, supervise } from './fe-processes.ts';
import { checkKerberosPrincipal, ldapSettings } from './identity.ts';
import { serveUntilStopped } from './lifecycle.ts';
import { secureNetwork } from './network.ts';
import type { SettingsOf } from './schema.ts';

export async function run(given: SettingsOf<'fe'>): Promise<void> {
  const log = createLogger('fe', given.logLevel);
  if (isSupervisor(given)) return supervise(given, log);
  const settings = ownSettings(given);
  if (settings.kerberosKeytab) useKeytab(settings.kerberosKeytab, settings.dataDir);
  await checkKerberosPrincipal(settings);
  const { queryPort, httpPort, rpcPort, stop } = await startFrontend(
    { ...settings, ...secureNetwork(settings), ldap: ldapSettings(settings) },
    log,
  );
  serveUntilStopped(log, { queryPort, httpPort, rpcPort }, stop);
}
