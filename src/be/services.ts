import { join } from 'node:path';
import type { Registry } from 'prom-client';
import { Carriers } from '../common/carriers/carriers.ts';
import type { Logger } from '../common/log.ts';
import { MetricsRegistry } from '../common/metrics.ts';
import { RpcClient } from '../common/rpc/client.ts';
import { BACKGROUND_GROUP } from '../common/workload/model.ts';
import { BackendStores } from './cache/backend-stores.ts';
import { BlockCache } from './cache/block-cache.ts';
import { lockDataFolder, scratchFolder } from './cache/data-folder.ts';
import type { FolderSettings } from './cache/disk/cache-folder.ts';
import { registerCacheMetrics } from './cache/statistics.ts';
import { type Ledger, scheduling } from './engine/scheduler.ts';
import { FragmentRunner } from './fragments/fragment-runner.ts';
import { Host } from './host/host.ts';
import { piecesOfText } from './load/carried-text.ts';
import { Topics } from './load/kafka/topics.ts';
import { Loads } from './load/loads.ts';
import { budgetMemory, type MemoryBudget } from './memory-budget.ts';
import { Membership } from './rpc/membership.ts';
import type { BackendSettings } from './settings.ts';
import { Workload } from './workload/workload.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const CARRIER_URL = new URL('../../dist/be/carrier-thread.js', import.meta.url);

/** The parts of one BE, which its gRPC services and HTTP routes work with. */
export interface BackendServices {
  settings: BackendSettings;
  log: Logger;
  metrics: Registry;
  host: Host;
  memory: MemoryBudget;
  ledger: Ledger;
  workload: Workload;
  rpc: RpcClient;
  carriers: Carriers;
  stores: BackendStores;
  cache: BlockCache;
  loads: Loads;
  fragments: FragmentRunner;
  membership: Membership;
}

/** Takes what must be done when the BE stops. These run in reverse order. */
export type OnStop = (close: () => unknown) => void;

export async function openServices(settings: BackendSettings, log: Logger, onStop: OnStop): Promise<BackendServices> {
  onStop(await lockDataFolder(settings.dataDir));
  const metrics = new MetricsRegistry();
  const host = await Host.detect();
  const memory = budgetMemory(settings.memLimit, host.memoryBytes);
  const ledger = scheduling().createLedger(memory.ledgerBytes, memory.limitBytes);

  const workload = new Workload({ host, ledger, memoryBytes: memory.limitBytes, settings, log, registry: metrics });
  onStop(() => workload.close());
  const { scheduler } = workload;

  const rpc = new RpcClient(settings.clusterToken, settings.tls);
  onStop(() => rpc.close());
  const chargeCpu = (group: string, micros: number): void => workload.chargeCpu(group, micros);
  const carriers = new Carriers({
    url: CARRIER_URL,
    clusterToken: settings.clusterToken,
    tls: settings.tls,
    log,
    chargeCpu,
  });
  onStop(() => carriers.close());
  const stores = new BackendStores({ cores: host.cores, metrics, rpc, chargeCpu });
  onStop(() => stores.close());
  const cache = await BlockCache.open({
    ledger,
    scheduler,
    stores,
    folders: cacheFolders(settings),
    memoryBytes: Math.min(settings.cacheMemory ?? memory.poolBytes, memory.ledgerBytes),
    memoryLimitBytes: memory.ledgerBytes,
    rpc,
    copying: { host: settings.host, port: settings.copyPort, clusterToken: settings.clusterToken, tls: settings.tls },
    chargeCpu,
    metrics,
    log,
  });
  onStop(() => cache.close());
  registerCacheMetrics(cache, metrics);

  scheduling().allowSpill(ledger, await scratchFolder(settings.dataDir, 'spill'), settings.spillSize);
  const topics = new Topics(chargeCpu);
  onStop(() => topics.close());
  const loads = new Loads({
    topics,
    folder: await scratchFolder(settings.dataDir, 'load'),
    giveWay: workload.giveWay,
    chargeCpu,
    runErrand: workload.runErrand,
    collectText: (parcel, group, signal) => piecesOfText(parcel, carriers.run, workload.payerOf(group), signal),
    stores,
    cache,
    rpc,
  });
  const fragments = new FragmentRunner({ workload, cache, loads, rpc, carriers, metrics, log });
  const membership = new Membership(log, (view) => {
    stores.join(view);
    workload.applyView(view.workload);
    stores.setBandwidth(workload.groups);
    const names = new Set([BACKGROUND_GROUP, ...workload.groups.map(({ name }) => name)]);
    metrics.groupExists = (labels) => names.has(String(labels.workload_group));
    cache.environment.counters.keepGroups(names);
  });
  return {
    settings,
    log,
    metrics,
    host,
    memory,
    ledger,
    workload,
    rpc,
    carriers,
    stores,
    cache,
    loads,
    fragments,
    membership,
  };
}

function cacheFolders({ cacheDirs, dataDir, cacheSizeBytes }: BackendSettings): FolderSettings[] {
  const folders = cacheDirs ?? [{ path: join(dataDir, 'cache') }];
  return folders.map(({ path, capacityBytes = cacheSizeBytes }) => ({ path, capacityBytes }));
}
