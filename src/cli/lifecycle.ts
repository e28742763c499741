import type { Logger } from '../common/log.ts';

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
  if (process.send && !process.connected) drain();
  else process.send?.(ports);
}
