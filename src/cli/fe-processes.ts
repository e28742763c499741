/** `bulkhead fe --processes`: several FEs that take turns with the connections to one MySQL port. */
import cluster from 'node:cluster';
import { join } from 'node:path';
import type { Logger } from '../common/log.ts';
import { endChild, portsOf } from './child.ts';
import { serveUntilStopped } from './lifecycle.ts';
import type { SettingsOf } from './schema.ts';

type Settings = SettingsOf<'fe'>;

export const isSupervisor = ({ processes }: Settings): boolean => processes > 1 && cluster.isPrimary;

/** The first has the settings as they were given. Each of the others has the next ports, and a folder within its folder. */
export function ownSettings(settings: Settings): Settings {
  const number = settings.processes > 1 ? (cluster.worker?.id ?? 1) : 1;
  if (number === 1) return settings;
  const next = (port: number): number => port && port + number - 1;
  const dataDir = join(settings.dataDir, `process-${number}`);
  return { ...settings, dataDir, httpPort: next(settings.httpPort), rpcPort: next(settings.rpcPort) };
}

/** If one of them dies, all stop, and the service manager starts them again as it would a single FE. */
export async function supervise({ processes, catalog }: Settings, log: Logger): Promise<void> {
  if (!catalog) throw new Error('--processes: more than one needs --catalog, since only one FE can use SQLite');
  const start = () => cluster.fork().process;
  const first = start();
  // The others then find the catalog made, and the first's folder too.
  const ports = await portsOf<Record<string, number>>(first);
  const others = Array.from({ length: processes - 1 }, start);
  await Promise.all(others.map(portsOf));
  const children = [first, ...others];
  const stop = async (): Promise<void> => {
    await Promise.all(children.map((child) => endChild(child, 'SIGTERM')));
    const failed = children.find(({ exitCode }) => exitCode !== 0);
    if (failed) throw new Error(`The FE's process ${failed.pid} ended with ${failed.signalCode ?? failed.exitCode}`);
  };
  serveUntilStopped(log, ports, stop);
  const stopAll = (): void => void process.kill(process.pid, 'SIGTERM');
  cluster.on('exit', stopAll);
  if (children.some(({ connected }) => !connected)) stopAll();
}
