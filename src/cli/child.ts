import type { ChildProcess } from 'node:child_process';

/** Waits until a `bulkhead` process that was started with an IPC channel is listening, and gives its ports. */
export function portsOf<Ports>(child: ChildProcess): Promise<Ports> {
  return new Promise((resolve, reject) => {
    child.once('message', (ports) => resolve(ports as Ports));
    child.once('error', reject);
    child.once('close', (code, signal) =>
      reject(new Error(`The process ended before it was ready (${signal ?? code})`)),
    );
  });
}

export async function endChild(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  await new Promise((resolve) => child.once('exit', resolve).kill(signal));
}
