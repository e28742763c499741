import { execFile } from 'node:child_process';
import type { Logger } from '../common/log.ts';

/** Node has no Unix datagram sockets, so systemd's own program sends the message. The unit needs NotifyAccess=all. */
function notifySystemd(log: Logger): void {
  execFile('systemd-notify', ['--ready'], (err) => err && log.error({ err }, 'cannot tell systemd that this is ready'));
}

/**
 * Keeps a started service running until SIGTERM or SIGINT, then drains it and exits. A parent that started this process
 * with an IPC channel is sent `ports`, and takes the process with it when it goes.
 */
export function serveUntilStopped(log: Logger, ports: Record<string, number>, stop: () => Promise<void>): void {
  let stopping = false;
  const drain = (): void => {
    if (stopping) return;
    stopping = true;
    log.info('stopping');
    stop().then(
      () => process.exit(0),
      (error: unknown) => {
        log.error({ err: error }, 'could not stop cleanly');
        process.exit(1);
      },
    );
  };
  process.on('SIGTERM', drain).on('SIGINT', drain).on('disconnect', drain);
  // A bug that loses track of one statement's failure must not end everyone else's.
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'unhandled rejection'));
  if (process.connected) process.send?.(ports);
  else if (process.send) drain();
  else if (process.env.NOTIFY_SOCKET) notifySystemd(log);
}
