import { mkdir } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { Carriers } from '../common/carriers/carriers.ts';
import type { Logger } from '../common/log.ts';
import { RpcServer } from '../common/rpc/server.ts';
import { formatAddress } from '../common/rpc/wire.ts';
import { createStatusServer } from '../common/status-server.ts';
import { MembershipService } from '../generated/backend.ts';
import { FrontendService, type HttpLogin } from '../generated/frontend.ts';
import { StoreOpener } from '../storage/open-store.ts';
import { Catalog, type CatalogTransaction } from './catalog/catalog.ts';
import { connect, createSqliteFile } from './catalog/connect.ts';
import { lockFolder } from './catalog/folder-lock.ts';
import { keepLastSeen, readLastSeen } from './catalog/last-seen.ts';
import { ExportJob } from './jobs/export/job.ts';
import { EXPORT } from './jobs/export/spec.ts';
import { WRITE_HISTORY } from './jobs/query-history/writer.ts';
import { RoutineLoadJob } from './jobs/routine-load/job.ts';
import { exportRoutineLoads } from './jobs/routine-load/metrics.ts';
import { ROUTINE_LOAD } from './jobs/routine-load/spec.ts';
import { STOPPING } from './jobs/runner.ts';
import { TaskJob } from './jobs/tasks/job.ts';
import { TASK } from './jobs/tasks/spec.ts';
import { endLease, RENEW_EVERY_MS, renewLease } from './jobs/upkeep/leases.ts';
import { KEEP_PARTITIONS } from './jobs/upkeep/retention.ts';
import { WARM_UP, WarmUpJob } from './jobs/warm-up/job.ts';
import { openServices } from './open-services.ts';
import { serveConnectors } from './ports/http/connector-api.ts';
import { serveConsole } from './ports/http/console.ts';
import { serveIceberg } from './ports/http/iceberg/catalog.ts';
import { offerNegotiate } from './ports/http/negotiate.ts';
import { serveLoads } from './ports/loads.ts';
import { MysqlServer } from './ports/mysql/server.ts';
import { createTlsContext } from './ports/mysql/tls-session.ts';
import type { FrontendSettings } from './settings.ts';
import { Access } from './state/access/access.ts';
import { createRoot } from './state/access/bootstrap.ts';
import { ANNOUNCE_EVERY_MS, announceFrontend, withdrawFrontend } from './state/cluster/frontends.ts';
import { acceptRegistration, startHeartbeats } from './state/cluster/heartbeats.ts';
import { endOutdatedWork, endSuspendedWork } from './state/session/sessions.ts';
import { expireIdleTransactions } from './state/session/transaction-expiry.ts';
import { exportReader } from './statements/export/export-table.ts';
import type { Services } from './statements/services.ts';
import { taskWork } from './statements/tasks/work.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const CARRIER_URL = new URL('../../dist/fe/carrier-thread.js', import.meta.url);
// Under the 30 s that systemd's and Kubernetes' users usually allow before SIGKILL.
const DRAIN_MS = 25_000;
// It only looks whether dynamic_partition_check_interval_seconds have passed.
const RETAIN_EVERY_MS = 1000;
const COMPACT_EVERY_MS = 250;
const CLEAN_UP_EVERY_MS = 30_000;
const EXPIRE_EVERY_MS = 1000;
const SWEEP_EVERY_MS = 2000;
// It only looks whether a batch is due.
const WRITE_HISTORY_EVERY_MS = 500;

export interface RunningFrontend {
  services: Services;
  queryPort: number;
  httpPort: number;
  rpcPort: number;
  /** Lets running statements finish first. */
  stop(): Promise<void>;
}

async function openCatalog(settings: FrontendSettings, log: Logger): Promise<Catalog> {
  const location = settings.catalog ?? (await createSqliteFile(settings.dataDir));
  const db = connect(location, (err) => log.warn({ err }, 'lost a catalog connection'));
  const lastSeen = settings.catalog ? await readLastSeen(settings.dataDir) : undefined;
  const catalog = await Catalog.open(db, settings.catalog !== undefined, { lastSeen, log });
  await createRoot(catalog, settings.rootPassword);
  return catalog;
}

/** Call before any statement runs. */
async function startUpkeep(services: Services, settings: FrontendSettings): Promise<void> {
  const alone = !settings.catalog;
  const { catalog, jobs, sessions, frontendAddress } = services;
  const renew = (tx: CatalogTransaction): Promise<void> => renewLease(tx, frontendAddress, sessions.all());
  await catalog.write([], (tx) => endLease(tx, frontendAddress, alone).then(() => renew(tx)));
  if (!alone) {
    const announce = () => catalog.write([], (tx) => announceFrontend(tx, frontendAddress, settings.storage));
    await announce();
    jobs.every('renew the lease', ANNOUNCE_EVERY_MS, announce);
  }
  for (const table of services.databases.allTables()) services.writes.recent.set(table.id, { atMs: Date.now() });
  jobs.every('renew the lease', RENEW_EVERY_MS, () => catalog.write([], renew));
  jobs.every('clean up', EXPIRE_EVERY_MS, async () =>
    expireIdleTransactions(sessions.all(), services.globalVariables.current),
  );
  jobs.every(KEEP_PARTITIONS, RETAIN_EVERY_MS, (signal) => services.retention.keepAll(signal));
  jobs.every('check accounts', services.logins.ldap.periodMs, () => services.logins.ldap.refreshDue());
  jobs.every('compact', COMPACT_EVERY_MS, (signal) => services.compaction.compactRecent(signal));
  jobs.every('clean up', CLEAN_UP_EVERY_MS, (signal) => services.cleanUp.run(signal));
  jobs.every('clean up', SWEEP_EVERY_MS, (signal) => services.sweeper.sweep('due', signal));
  await services.historyWriter.open();
  jobs.every(WRITE_HISTORY, WRITE_HISTORY_EVERY_MS, (signal) => services.historyWriter.step(signal));
}

export async function startFrontend(settings: FrontendSettings, log: Logger): Promise<RunningFrontend> {
  const { host, tls } = settings;
  await mkdir(settings.dataDir, { recursive: true, mode: 0o700 });
  const unlock = lockFolder(settings.dataDir);
  const catalog = await openCatalog(settings, log);
  const rpcServer = new RpcServer(settings.clusterToken, log);
  let answerCalls = (): void => {};
  const started = new Promise<void>((resolve) => {
    answerCalls = resolve;
  });
  const carriers = new Carriers({ url: CARRIER_URL, clusterToken: settings.clusterToken, tls, log });
  const rpcPort = await rpcServer.listen(host, settings.rpcPort, { tls, ready: started, takeTunnel: carriers.accept });
  const frontendAddress = formatAddress(settings.advertiseHost ?? host, rpcPort);
  const stores = new StoreOpener();
  const services = await openServices(settings, { catalog, log, frontendAddress, stores, carriers });
  const { cluster, processes, jobs, registry } = services;
  catalog.onGoingBack(() => endOutdatedWork(services.sessions.all(), services.directory.current));
  services.directory.onChange(() => endSuspendedWork(services.sessions.all(), services.directory.current));
  const stopNoting = settings.catalog ? keepLastSeen(settings.dataDir, () => catalog.lastSeen) : undefined;
  let stopping = false;
  const whyNotReady = (): string | undefined => (stopping ? 'stopping' : catalog.whyUnusable);
  const metricsAccess = {
    token: settings.metricsToken,
    mayHaveProxy: settings.consoleHosts !== undefined,
    requireAdmin: async ({ authorization, clientHost }: HttpLogin) =>
      new Access(await services.logins.authenticateHttp(authorization, clientHost)).require('ADMIN'),
  };
  const http = createStatusServer(registry, whyNotReady, metricsAccess, tls);

  offerNegotiate(http, services.logins);
  rpcServer.unary(MembershipService.register, (request) => acceptRegistration(catalog, cluster, request));
  rpcServer.unary(FrontendService.listSessions, (scope) => ({ sessions: processes.listLocal(scope) }));
  rpcServer.unary(FrontendService.requireAdmin, (login) => metricsAccess.requireAdmin(login).then(() => ({})));
  rpcServer.unary(FrontendService.kill, (request) => ({ found: processes.killLocal(request) }));
  rpcServer.unary(FrontendService.readRecords, (request) => services.recentRecords.readLocal(request));
  rpcServer.unary(FrontendService.flushHistory, (_, signal) =>
    services.historyWriter.flush(AbortSignal.any([signal, jobs.stopped])).then(() => ({})),
  );

  await startUpkeep(services, settings);
  serveLoads(services, rpcServer, http);
  serveConsole(services, http, settings);
  serveIceberg(services, http, settings);
  serveConnectors(services, http, settings, () => queryPort);

  // So that the first query after a restart finds its BEs alive.
  await Promise.all(cluster.members().map((backend) => backend.check()));
  answerCalls();
  const stopHeartbeats = startHeartbeats(catalog, cluster, log);
  if (settings.warmUpTimeout > 0) cluster.rebalancer = services.rebalancer;
  await jobs.follow(WARM_UP, (stored) => new WarmUpJob(services, stored));
  await jobs.follow(ROUTINE_LOAD, (stored) => new RoutineLoadJob(services, stored));
  const [work, running] = [taskWork(services), new Map<TaskJob, number>()];
  await jobs.follow(TASK, (stored) => new TaskJob(services, work, running, stored));
  await jobs.follow(EXPORT, (stored) => new ExportJob(services, exportReader(services), stored));
  exportRoutineLoads(services);
  const mysql = new MysqlServer(
    services,
    tls && { context: createTlsContext(tls), required: !settings.allowPlaintext },
  );
  const queryPort: number = await mysql.listen(host, settings.queryPort);
  await http.listen({ host, port: settings.httpPort, exclusive: true });
  const httpPort = (http.server.address() as AddressInfo).port;
  log.info({ host, queryPort, httpPort, rpcPort }, 'listening');

  const stop = async (): Promise<void> => {
    stopping = true;
    await Promise.all([mysql.stop(DRAIN_MS), services.sessions.drain(DRAIN_MS)]);
    for (const { running } of services.sessions.all()) running?.cancel(STOPPING);
    await jobs.stop();
    await services.historyWriter.close();
    await stores.close();
    // If the catalog is away, the lease runs out by itself.
    await catalog
      .write([], (tx) => endLease(tx, frontendAddress, false).then(() => withdrawFrontend(tx, frontendAddress)))
      .catch(() => {});
    stopHeartbeats();
    await Promise.all([http.close(), rpcServer.close(), carriers.close()]);
    services.rpc.close();
    await services.audit.close();
    await catalog.close();
    await stopNoting?.();
    unlock();
  };
  return { services, queryPort, httpPort, rpcPort, stop };
}
