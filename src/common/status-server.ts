import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { createHttpServer } from './http-server.ts';
import type { Tls } from './tls.ts';

/** A registry that already holds the process's own metrics. */
export function createMetricsRegistry(): Registry {
  const register = new Registry();
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
  return register;
}

/**
 * An HTTP server with the routes that every process has, and that need no login. Add others, then listen.
 * `whyNotReady` gives undefined when the process can take work.
 */
export function createStatusServer(
  metrics: Registry,
  whyNotReady: () => string | undefined,
  tls?: Tls,
): FastifyInstance {
  const server = createHttpServer(tls);
  server.get('/metrics', async (_request, reply) => reply.type(metrics.contentType).send(await metrics.metrics()));
  server.get('/healthz', async () => 'ok\n');
  server.get('/readyz', async (_request, reply) => {
    const reason = whyNotReady();
    return reply.code(reason === undefined ? 200 : 503).send(`${reason ?? 'ready'}\n`);
  });
  return server;
}
