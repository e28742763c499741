import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '../common/errors.ts';
import { createLogger } from '../common/log.ts';
import { startFrontend } from '../fe/frontend.ts';
import { endChild } from './child.ts';
import { DEV_HOST, enrolDevBackends, startDevBackend } from './dev-backends.ts';
import { runSample } from './dev-sample.ts';
import { serveUntilStopped } from './lifecycle.ts';
import { SETTINGS, type SettingsOf } from './schema.ts';

/** The cluster token changes at each start, so it cannot be the key. */
async function keptSecretKey(dataDir: string): Promise<string> {
  const path = join(dataDir, 'secret.key');
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  if (!existsSync(path)) await writeFile(path, randomUUID(), { mode: 0o600 });
  return readFile(path, 'utf8');
}

export async function run(given: SettingsOf<'dev'>): Promise<void> {
  const settings = { ...given, clusterToken: given.clusterToken ?? randomUUID() };
  const log = createLogger('fe', settings.logLevel);
  // A cluster on other ports is probably not the only one here, so it leaves the usual internal ports alone too.
  const usualPorts = settings.queryPort === Number(SETTINGS.dev.queryPort.default);
  const storage = settings.storage ?? pathToFileURL(join(settings.dataDir, 'storage')).href;
  const rpcPort = usualPorts ? Number(SETTINGS.fe.rpcPort.default) : 0;
  const secretKey = await keptSecretKey(settings.dataDir);
  const frontend = await startFrontend(
    { ...settings, secretKey, storage, host: DEV_HOST, rpcPort, rootPassword: '' },
    log,
  );
  const backends = await Promise.all(settings.backends.map((_, index) => startDevBackend(settings, index, usualPorts)));
  await enrolDevBackends(frontend.services, backends);
  for (const { child, port } of backends) {
    child.once('exit', (code, signal) => code !== 0 && log.error({ port, code, signal }, 'a BE has died'));
  }

  if (settings.sample) {
    // The user may have changed the sample's table, which is no reason to withhold their other data.
    console.log(await runSample(frontend.services).catch((error) => `The example failed: ${messageOf(error)}\n`));
  }
  const { queryPort, httpPort } = frontend;
  console.log(`Bulkhead is ready. Its data is in ${settings.dataDir}; Ctrl-C stops it.

  SQL      mysql -h ${DEV_HOST} -P ${queryPort} -u root${settings.sample ? ' demo' : ''}
  Console  http://${DEV_HOST}:${httpPort}/ (root, with no password)
  Metrics  http://${DEV_HOST}:${httpPort}/metrics
`);
  serveUntilStopped(log, { queryPort, httpPort, rpcPort: frontend.rpcPort }, async () => {
    await frontend.stop();
    await Promise.all(backends.map(({ child }) => endChild(child, 'SIGTERM')));
  });
}
