import { startBackend } from '../be/backend.ts';
import { createLogger } from '../common/log.ts';
import { serveUntilStopped } from './lifecycle.ts';
import type { SettingsOf } from './schema.ts';

export async function run({ fe = [], cacheSize, ...settings }: SettingsOf<'be'>): Promise<void> {
  const log = createLogger('be', settings.logLevel);
  const backend = await startBackend({ ...settings, frontends: fe, cacheSizeBytes: cacheSize }, log);
  serveUntilStopped(log, { port: backend.port, httpPort: backend.httpPort }, () => backend.stop());
}
