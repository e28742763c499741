import type { Timeline } from '../catalog/timeline.ts';
import type { BrokerLoads } from '../jobs/broker-load.ts';
import type { JobRunner } from '../jobs/runner.ts';
import type { CacheSweeper } from '../jobs/upkeep/cache-sweeper.ts';
import type { CleanUp } from '../jobs/upkeep/clean-up.ts';
import type { Compaction } from '../jobs/upkeep/compaction.ts';
import type { Retention } from '../jobs/upkeep/retention.ts';
import type { CacheRebalancer } from '../jobs/warm-up/rebalancer.ts';
import type { RoundPlanner } from '../jobs/warm-up/round.ts';
import type { HeldTexts } from '../query/external/held-texts.ts';
import type { ParserThreads } from '../query/parser-threads.ts';
import type { Dispatcher } from '../query/run-plan.ts';
import type { Shapes } from '../query/shapes.ts';
import type { Logins } from '../state/access/logins.ts';
import type { Admission } from '../state/admission/admission.ts';
import type { AuditLog } from '../state/audit/audit-log.ts';
import type { Executions } from '../state/executions.ts';
import type { Secrets } from '../state/secrets.ts';
import type { Processes } from '../state/session/processes.ts';
import type { Sessions } from '../state/session/sessions.ts';
import type { Shared } from '../state/shared.ts';
import type { Placer } from '../state/workload/choose.ts';
import type { Committer } from '../write/commit.ts';
import type { GroupCommit } from '../write/group/group-commit.ts';
import type { RowWriter } from '../write/write-rows.ts';
import type { Writes } from '../write/writes.ts';
import type { SystemTable } from './system-table.ts';

/** The long-lived parts of an FE that ports and handlers use. */
export interface Services extends Shared {
  readonly shapes: Shapes;
  readonly parsers: ParserThreads;
  readonly admission: Admission;
  readonly audit: AuditLog;
  readonly timeline: Timeline;
  readonly writes: Writes;
  readonly heldTexts: HeldTexts;
  readonly logins: Logins;
  readonly secrets: Secrets;
  readonly sessions: Sessions;
  readonly processes: Processes;
  readonly executions: Executions;
  readonly placer: Placer;
  readonly dispatcher: Dispatcher;
  readonly writer: RowWriter;
  readonly committer: Committer;
  readonly groupCommit: GroupCommit;
  readonly jobs: JobRunner;
  readonly brokerLoads: BrokerLoads;
  readonly compaction: Compaction;
  readonly retention: Retention;
  readonly cleanUp: CleanUp;
  readonly sweeper: CacheSweeper;
  readonly rebalancer: CacheRebalancer;
  readonly rounds: RoundPlanner;
  readonly systemTables: Record<string, SystemTable>;
  /** Undefined unless the name is that of a table function which lists the cluster's state. */
  systemFunction(name: string, properties: [string, string][]): SystemTable | undefined;
}
