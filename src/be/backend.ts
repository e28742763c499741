import { BulkheadError } from '../common/errors.ts';
import type { Logger } from '../common/log.ts';
import { exportReadiness } from '../common/metrics.ts';
import { RpcServer } from '../common/rpc/server.ts';
import { formatAddress } from '../common/rpc/wire.ts';
import { FrontendService, type HttpLogin } from '../generated/frontend.ts';
import { serveCache } from './cache/cache-service.ts';
import { cacheControl } from './cache/control.ts';
import { HttpPort } from './http/http-port.ts';
import { serveLake } from './lake/lake-service.ts';
import { registerBackendMetrics } from './metrics.ts';
import { createReporter } from './report.ts';
import { serveBackend } from './rpc/backend-service.ts';
import { type BackendServices, type OnStop, openServices } from './services.ts';
import type { BackendSettings } from './settings.ts';

/** Inside the 30 s that Kubernetes allows by default between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;
/** For a Stream Load whose fragment has ended to be committed and answered. */
const COMMIT_MS = 3000;
/** Longer than an FE makes a throttled login wait. */
const LOGIN_MS = 8000;

export interface Backend {
  port: number;
  httpPort: number;
  /** Lets running fragments finish, then closes everything. The FEs keep the BE on their list. */
  stop(): Promise<void>;
}

/** Resolves once the BE listens. It registers in the background, for as long as that takes. */
export async function startBackend(settings: BackendSettings, log: Logger): Promise<Backend> {
  const closers: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (const close of closers.splice(0).reverse()) await close();
  };
  const onStop: OnStop = (close) => closers.push(close);
  try {
    return { ...(await serve(await openServices(settings, log, onStop), onStop)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function serve(services: BackendServices, onStop: OnStop): Promise<{ port: number; httpPort: number }> {
  const { settings, log, metrics, rpc, fragments, membership, loads } = services;
  const { host, frontends, computeGroup = '', advertiseHost = host } = settings;

  const whyNotReady = (): string | undefined => {
    if (fragments.draining) return 'draining';
    return membership.view ? undefined : 'waiting for a frontend';
  };
  const requireAdmin = async (login: HttpLogin): Promise<unknown> => {
    if (!membership.view)
      throw new BulkheadError('UNAVAILABLE', 'Only a frontend can check a login, and none has called yet');
    return rpc.call(membership.view.frontendAddress, FrontendService.requireAdmin, login, { timeoutMs: LOGIN_MS });
  };
  exportReadiness(metrics, whyNotReady);
  const http: HttpPort = new HttpPort(
    { tls: settings.tls, metricsToken: settings.metricsToken },
    {
      metrics: () => metrics.metrics(),
      whyNotReady,
      requireAdmin,
      controlCache: cacheControl(services.cache, settings.clusterToken),
      streamLoad: (head) => loads.streamLoad(head, http, membership.view),
      abandonLoad: (uploadId) => loads.abandon(uploadId),
      logRejection: (stack) => log.error({ err: { stack } }, 'unhandled rejection'),
    },
  );
  onStop(() => http.close());
  const httpPort = await http.call('listen', host, settings.httpPort);

  const report = await createReporter(services, httpPort);
  registerBackendMetrics(services, report);
  const server = new RpcServer(settings.clusterToken, log);
  onStop(() => server.close());
  serveBackend(server, { fragments, membership, report });
  serveCache(server, services.cache);
  serveLake(server, services.cache.environment, services.workload.runErrand);
  loads.serveRpc(server);
  const port = await server.listen(host, settings.port, { tls: settings.tls, takeTunnel: services.carriers.accept });
  fragments.address = formatAddress(advertiseHost, port);

  onStop(() => fragments.drain(0));
  onStop(() => Promise.all([fragments.drain(DRAIN_MS), loads.drain(DRAIN_MS + COMMIT_MS)]));
  onStop(() => membership.stop());
  void membership.keepRegistered(frontends, rpc, () => ({ host: advertiseHost, port, computeGroup, report: report() }));
  log.info({ host, port, httpPort, memoryLimitBytes: services.memory.limitBytes }, 'listening');
  return { port, httpPort };
}
