import type { FastifyInstance } from 'fastify';
import { prometheusContentType, type Registry } from 'prom-client';
import { createHttpServer } from './http-server.ts';
import { exportReadiness } from './metrics.ts';
import { guardMetrics, type MetricsAccess } from './metrics-access.ts';
import type { Tls } from './tls.ts';

/** What a process says of itself. */
export interface Status {
  metrics(): Promise<string>;
  /** Undefined when the process can take work. */
  whyNotReady(): Promise<string | undefined> | string | undefined;
}

/** Adds the routes that every process has. */
export function serveStatus(server: FastifyInstance, status: Status, access: MetricsAccess): void {
  server.get('/metrics', { preHandler: guardMetrics(access) }, async (_request, reply) =>
    reply.type(prometheusContentType).send(await status.metrics()),
  );
  server.get('/healthz', async () => {
    // A port on another thread must not answer for an event loop that hangs.
    await status.whyNotReady();
    return 'ok\n';
  });
  server.get('/readyz', async (_request, reply) => {
    const reason = await status.whyNotReady();
    return reply.code(reason === undefined ? 200 : 503).send(`${reason ?? 'ready'}\n`);
  });
}

/** An HTTP server with those routes, on the event loop itself. Add others, then listen. */
export function createStatusServer(
  metrics: Registry,
  whyNotReady: () => string | undefined,
  access: MetricsAccess,
  tls?: Tls,
): FastifyInstance {
  exportReadiness(metrics, whyNotReady);
  const server = createHttpServer(tls);
  serveStatus(server, { metrics: () => metrics.metrics(), whyNotReady }, access);
  return server;
}
