import { MetricsRegistry } from '../common/metrics.ts';
import { RpcClient } from '../common/rpc/client.ts';
import type { StoreOpener } from '../storage/open-store.ts';
import { Databases } from './catalog/databases.ts';
import { OutsideCatalogs } from './catalog/outside-catalogs.ts';
import { TableFiles } from './catalog/table-files.ts';
import { Timeline } from './catalog/timeline.ts';
import { ACCOUNTS_TOPIC } from './catalog/topics.ts';
import { BrokerLoads } from './jobs/broker-load.ts';
import { Publisher } from './jobs/publish/publisher.ts';
import { HistoryWriter } from './jobs/query-history/writer.ts';
import { JobRunner } from './jobs/runner.ts';
import { CacheSweeper } from './jobs/upkeep/cache-sweeper.ts';
import { CleanUp } from './jobs/upkeep/clean-up.ts';
import { Compaction } from './jobs/upkeep/compaction.ts';
import { Retention } from './jobs/upkeep/retention.ts';
import { CacheRebalancer } from './jobs/warm-up/rebalancer.ts';
import { RoundPlanner } from './jobs/warm-up/round.ts';
import { CacheSurvey } from './jobs/warm-up/wishes.ts';
import { HeldTexts } from './query/external/held-texts.ts';
import { Lake } from './query/lake/lake.ts';
import { ParserThreads } from './query/parser-threads.ts';
import { Dispatcher } from './query/run-plan.ts';
import { Shapes } from './query/shapes.ts';
import type { FrontendSettings } from './settings.ts';
import { loadDirectory } from './state/access/directory.ts';
import { Logins } from './state/access/logins.ts';
import { Admission } from './state/admission/admission.ts';
import { AuditLog } from './state/audit/audit-log.ts';
import { HeldRecords } from './state/audit/held-records.ts';
import { StatementMetrics } from './state/audit/metrics.ts';
import { RecentRecords } from './state/audit/recent-records.ts';
import { Cluster } from './state/cluster/cluster.ts';
import { sendHeartbeat } from './state/cluster/heartbeats.ts';
import { registerClusterMetrics } from './state/cluster/metrics.ts';
import { Executions } from './state/executions.ts';
import { Secrets } from './state/secrets.ts';
import { mirrorGlobalVariables } from './state/session/global-variables.ts';
import { Processes } from './state/session/processes.ts';
import { Sessions } from './state/session/sessions.ts';
import type { Shared } from './state/shared.ts';
import { Placer } from './state/workload/choose.ts';
import { openWorkloadGroups } from './state/workload/delivery.ts';
import { SYSTEM_TABLES } from './statements/families.ts';
import type { Services } from './statements/services.ts';
import { statusFunction } from './statements/tasks/show.ts';
import { Committer } from './write/commit.ts';
import { GroupCommit } from './write/group/group-commit.ts';
import { RowMaps } from './write/row-maps.ts';
import { RowWriter } from './write/write-rows.ts';
import { Writes } from './write/writes.ts';

type Ground = Pick<Shared, 'catalog' | 'log' | 'frontendAddress' | 'carriers'> & { stores: StoreOpener };

/** Makes the services from the lowest layer up. Each can see only what its own `Uses` names. */
export async function openServices(settings: FrontendSettings, ground: Ground): Promise<Services> {
  const { catalog, log, frontendAddress } = ground;
  const registry = new MetricsRegistry();
  const storageUrl = settings.storage;
  ground.stores.guard(storageUrl);
  const rpc = new RpcClient(settings.clusterToken, settings.tls);
  const directory = await catalog.mirror(ACCOUNTS_TOPIC, loadDirectory);
  const globalVariables = await mirrorGlobalVariables(catalog);
  const cluster = await Cluster.open({
    catalog,
    log,
    view: { storageUrl, frontendAddress },
    heartbeat: (address, view) => sendHeartbeat(rpc, address, view),
  });
  registerClusterMetrics(cluster, registry);
  const workloadGroups = await openWorkloadGroups(catalog, cluster);
  registry.groupExists = (labels) => {
    const computeGroup = cluster.groupNamed(String(labels.compute_group));
    return Boolean(computeGroup && workloadGroups.current.find(computeGroup, String(labels.workload_group)));
  };
  catalog.exportMetrics(registry);
  const mirrors = { directory, globalVariables, cluster, workloadGroups, databases: await Databases.open(catalog) };
  const shared = { ...ground, ...mirrors, registry, rpc, tableFiles: new TableFiles(catalog) };

  const placer = new Placer(shared);
  const admission = new Admission(workloadGroups, cluster, placer, registry);
  const keepsHistory = () => settings.queryHistoryInterval > 0 && globalVariables.current.get('enable_query_history');
  const audit = new AuditLog(settings, new HeldRecords(registry), keepsHistory, log, registry);
  const sessions = new Sessions(shared, settings.maxConnections);
  const executions = new Executions({ ...shared, admission, audit, metrics: new StatementMetrics(registry) });
  const state = { ...shared, placer, admission, audit, sessions, executions, logins: new Logins(shared, settings) };

  const query = { ...state, dispatcher: new Dispatcher(state), writes: new Writes(catalog, shared.tableFiles) };
  const writer = new RowWriter(query);
  const openStore = () => ground.stores.open(storageUrl);
  const rowMaps = new RowMaps(openStore);
  const write = { ...query, writer, committer: new Committer({ ...query, writer, rowMaps }) };

  const jobs = new JobRunner(state);
  const survey = new CacheSurvey(shared);
  const rebalancer = new CacheRebalancer({ ...shared, survey, stopped: jobs.stopped }, settings.warmUpTimeout * 1000);
  const sweeper = new CacheSweeper(catalog, cluster, rpc);
  const background = { ...write, jobs, rebalancer, sweeper };
  const secrets = new Secrets(settings.secretKey ?? settings.clusterToken);
  const compaction = new Compaction(background);
  const timeline = new Timeline(catalog, shared.tableFiles);
  const heldTexts = new HeldTexts(state);
  return {
    ...background,
    groupCommit: new GroupCommit(write),
    timeline,
    publisher: new Publisher({ ...background, compaction, timeline, storageUrl, openStore }),
    secrets,
    lake: new Lake(await OutsideCatalogs.open(catalog), query.dispatcher, secrets),
    processes: new Processes(state),
    shapes: new Shapes(),
    parsers: new ParserThreads(settings.parserThreads),
    heldTexts,
    recentRecords: new RecentRecords(state),
    historyWriter: new HistoryWriter({ ...write, heldTexts }, settings),
    brokerLoads: new BrokerLoads(background),
    compaction,
    retention: new Retention({ ...background, compaction }),
    cleanUp: new CleanUp({ ...background, openStore }),
    rounds: new RoundPlanner({ ...shared, survey }),
    systemTables: SYSTEM_TABLES,
    systemFunction: statusFunction,
  };
}
