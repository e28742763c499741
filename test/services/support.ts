import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { ACCOUNTS_TOPIC } from '../../src/fe/catalog/topics.ts';
import { JobRunner } from '../../src/fe/jobs/runner.ts';
import { createRoot, rootAccount } from '../../src/fe/state/access/bootstrap.ts';
import { loadDirectory } from '../../src/fe/state/access/directory.ts';
import { Admission } from '../../src/fe/state/admission/admission.ts';
import { StatementMetrics } from '../../src/fe/state/audit/metrics.ts';
import type { AuditRecord } from '../../src/fe/state/audit/record.ts';
import { Cluster } from '../../src/fe/state/cluster/cluster.ts';
import { addBackends } from '../../src/fe/state/cluster/membership.ts';
import { Executions } from '../../src/fe/state/executions.ts';
import { mirrorGlobalVariables } from '../../src/fe/state/session/global-variables.ts';
import { Sessions } from '../../src/fe/state/session/sessions.ts';
import { Placer } from '../../src/fe/state/workload/choose.ts';
import { openWorkloadGroups } from '../../src/fe/state/workload/delivery.ts';
import { BackendReport } from '../../src/generated/backend.ts';

/** An FE's state and job runners over a catalog in memory. Its one BE, in the group `pool`, is only a record. */
export async function openState(db = connect(':memory:')) {
  const catalog = await Catalog.open(db);
  onTestFinished(() => catalog.close());
  await createRoot(catalog, '');
  await addBackends(catalog, [{ host: '127.0.0.1', port: 1 }], 'pool');
  const [log, registry] = [pino({ enabled: false }), new Registry()];
  const view = { storageUrl: '', frontendAddress: '' };
  const cluster = await Cluster.open({ catalog, log, view, heartbeat: async () => BackendReport.create() });
  const directory = await catalog.mirror(ACCOUNTS_TOPIC, loadDirectory);
  const globalVariables = await mirrorGlobalVariables(catalog);
  const workloadGroups = await openWorkloadGroups(catalog, cluster);
  const admission = new Admission(
    workloadGroups,
    cluster,
    new Placer({ cluster, directory, workloadGroups }),
    registry,
  );
  const sessions = new Sessions({ directory, globalVariables, cluster, registry }, 10);
  const audited: AuditRecord[] = [];
  const audit = { add: (line: string) => void audited.push(JSON.parse(line)) };
  const metrics = new StatementMetrics(registry);
  const executions = new Executions({
    catalog,
    directory,
    globalVariables,
    workloadGroups,
    admission,
    metrics,
    audit,
    log,
  });
  const newRunner = (frontendAddress = 'fe:1') => {
    const registry = new Registry();
    const jobs = new JobRunner({ catalog, sessions, executions, frontendAddress, registry, log });
    onTestFinished(() => jobs.stop());
    return { jobs, failures: () => registry.getSingleMetricAsString('bulkhead_fe_upkeep_failures_total') };
  };
  return {
    catalog,
    cluster,
    directory,
    globalVariables,
    workloadGroups,
    admission,
    sessions,
    executions,
    audited,
    newRunner,
    root: rootAccount(directory.current),
  };
}
