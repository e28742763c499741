/** Names the setting behind a start that failed, or behind one that would quietly go wrong. */
import { messageOf } from '../common/errors.ts';
import { type CommandName, keyOf, SETTINGS, settingsOf, variableOf } from './schema.ts';

interface SystemError extends NodeJS.ErrnoException {
  port?: number;
  hostname?: string;
}

function blame(error: SystemError, settings: Record<string, unknown>): string | undefined {
  const { code, syscall, port, hostname, path } = error;
  if (code === 'EADDRNOTAVAIL' || (hostname !== undefined && hostname === settings.host)) {
    return '--host: expected an address of this machine';
  }
  if (syscall === 'listen' || syscall === 'bind') {
    const name = Object.keys(settings).find((key) => /port$/i.test(key) && settings[key] === port);
    return name && `--${keyOf(name)}: expected a port that is free, and that this user may listen on`;
  }
  const { dataDir } = settings;
  if (path !== undefined && (path.startsWith(`${dataDir}/`) || `${dataDir}/`.startsWith(`${path}/`))) {
    return '--data-dir: expected a folder that this user can write to';
  }
  return undefined;
}

/** The system's errors give a port or a path, but not the setting that chose it. */
export function explainFailedStart(error: unknown, settings: Record<string, unknown>): unknown {
  const expectation = error instanceof Error && blame(error, settings);
  return expectation ? new Error(`${expectation} (${messageOf(error)})`) : error;
}

/** They cannot be refused: for a service named `bulkhead`, Kubernetes sets several such variables of its own. */
export function unknownVariables(env: NodeJS.ProcessEnv): string[] {
  const names = (Object.keys(SETTINGS) as CommandName[]).flatMap(settingsOf).map(([name]) => name);
  const known = new Set([...names, 'config'].map(variableOf));
  return Object.keys(env).filter((variable) => variable.startsWith('BULKHEAD_') && !known.has(variable));
}
