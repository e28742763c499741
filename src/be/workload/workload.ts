import { isDeepStrictEqual } from 'node:util';
import type { Registry } from 'prom-client';
import type { Payer } from '../../common/carriers/contract.ts';
import { formatCpuList } from '../../common/cpu-list.ts';
import type { Logger } from '../../common/log.ts';
import { BACKGROUND, loop } from '../../common/workload/fair-loop.ts';
import { Party } from '../../common/workload/fair-queue.ts';
import { BACKGROUND_GROUP, DEFAULT_LIMITS, NORMAL_GROUP, type WorkloadLimits } from '../../common/workload/model.ts';
import type { WorkloadReport, WorkloadReport_Group, WorkloadView } from '../../generated/workload.ts';
import {
  type CpuPlan,
  type GroupStats,
  type Ledger,
  type QueryLimits,
  type Scheduler,
  scheduling,
} from '../engine/scheduler.ts';
import { whyNotDelegated } from '../host/delegation.ts';
import type { Host } from '../host/host.ts';
import { CgroupTree } from './cgroup-tree.ts';
import { type CpuSettings, describeCaveat, describeMechanism, type GroupDefinition, planCpu } from './cpu-plan.ts';
import type { RunErrand } from './errand.ts';
import { HelperThreads } from './helper-threads.ts';
import { groupMemoryLimits, type QueryHeader, queryLimits, withDefaults } from './limits.ts';
import { registerWorkloadMetrics } from './metrics.ts';
import { reservableCores } from './reservations.ts';
import { UsageMeter } from './usage-meter.ts';

const REFRESH_MS = 1000;
/** A group's time on the event loop counts as its CPU time. A turn longer than the second has mostly waited for a core. */
const CHARGE_EVERY_MS = 1;
const LONGEST_CHARGE_MS = 5;
/** A lower revision is from an FE that lags, unless no FE repeats the higher for this long: a restored catalog. */
const REVISION_LIFETIME_MS = 10_000;
/** Each of malloc's arenas would otherwise stay as large as it has ever been. */
const RETURN_MEMORY_MS = 20_000;

export interface WorkloadOptions {
  host: Host;
  ledger: Ledger;
  /** The BE's --mem-limit. */
  memoryBytes: number;
  settings: CpuSettings;
  log: Logger;
  registry: Registry;
}

/** A BE's scheduler, kept in step with the FE's workload groups and with the host. */
export class Workload {
  readonly scheduler: Scheduler;
  readonly #options: WorkloadOptions;
  readonly #cgroups: CgroupTree | undefined;
  readonly #helperThreads = new HelperThreads();
  #parties = new Map<string, Party>();
  /** For groups that have just been created or dropped. */
  readonly #unknown = new Party(DEFAULT_LIMITS);
  readonly #usage = new UsageMeter();
  readonly #timer: NodeJS.Timeout;
  #groups: GroupDefinition[] = [{ name: NORMAL_GROUP, limits: DEFAULT_LIMITS }];
  #neighbors: string[] = [];
  #revision = { number: 0, heardAtMs: 0 };
  #plan: CpuPlan | undefined;
  #closed = false;

  constructor(options: WorkloadOptions) {
    this.#options = options;
    this.scheduler = scheduling().createScheduler(options.ledger, options.host.cores);
    this.#cgroups = this.#openCgroups();
    this.#configure();
    registerWorkloadMetrics(
      options.registry,
      // The scheduler remembers a dropped group until its next plan.
      () =>
        this.#stats().filter(
          ({ name, runningQueries }) => runningQueries > 0 || this.#plan?.groups.some((group) => group.name === name),
        ),
      () => this.report(),
      () => this.#parties,
    );
    this.#timer = setInterval(() => this.#refresh(), REFRESH_MS).unref();
    setInterval(() => scheduling().returnFreeMemory(), RETURN_MEMORY_MS).unref();
  }

  get groups(): readonly GroupDefinition[] {
    return this.#groups;
  }

  /** Running queries follow the new definitions by the time this returns. */
  applyView(view: WorkloadView | undefined): void {
    if (!view || this.#closed) return;
    const nowMs = performance.now();
    if (view.revision < this.#revision.number && nowMs - this.#revision.heardAtMs < REVISION_LIFETIME_MS) return;
    this.#revision = { number: view.revision, heardAtMs: nowMs };
    const groups = view.groups.map(({ name, limits }) => ({ name, limits: withDefaults(limits) }));
    if (isDeepStrictEqual([groups, view.cpuNeighbors], [this.#groups, this.#neighbors])) return;
    this.#groups = groups;
    this.#neighbors = view.cpuNeighbors;
    this.#configure();
  }

  /** They hold for as long as the fragment runs. */
  limitsOf(fragment: QueryHeader): QueryLimits {
    const { host, memoryBytes } = this.#options;
    return queryLimits(this.#groupLimits(fragment.workloadGroup), fragment, { memoryBytes, cores: host.cpu.capacity });
  }

  /** For a fragment that starts. Gives what to call at its end. */
  beginPassage(group: string): () => void {
    return loop.begin(this.#partyOf(group));
  }

  readonly payerOf = (group: string): Payer => ({ group, standing: this.#partyOf(group).standing });

  /** Before a step of a group's work on the event loop. Undefined means that the step may run at once. */
  turnOf(group: string): Promise<void> | undefined {
    const party = this.#partyOf(group);
    const unchargedMs = party.loopMs - party.chargedLoopMs;
    if (unchargedMs >= CHARGE_EVERY_MS) {
      party.chargedLoopMs = party.loopMs;
      this.chargeCpu(group, Math.round(1000 * Math.min(unchargedMs, LONGEST_CHARGE_MS)));
    }
    return loop.turn(party);
  }

  readonly runErrand: RunErrand = async ({ workloadGroup, memoryLimitBytes = 0 }, work) => {
    const limits = this.limitsOf({ queryId: '', workloadGroup, memoryLimitBytes, spill: 'NEVER' });
    const account = scheduling().openAccount(this.scheduler, workloadGroup, limits);
    let isOpen = true;
    try {
      return await work({
        giveWay: () => this.giveWay(workloadGroup),
        // When one of its parts fails, the others may go on for a moment.
        reserve: (bytes) => void (isOpen && scheduling().reserveMemory(account, bytes)),
        release: (bytes) => void (isOpen && scheduling().releaseMemory(account, bytes)),
      });
    } finally {
      isOpen = false;
      scheduling().closeAccount(account);
    }
  };

  /** The same, between two steps of bulk work. */
  readonly giveWay = async (group: string): Promise<void> => this.turnOf(group);

  /** Counts CPU time that a thread outside the engine spent for a group. */
  chargeCpu(group: string, micros: number): void {
    scheduling().chargeCpu(this.scheduler, group, micros);
  }

  report(): WorkloadReport {
    const { host, settings } = this.#options;
    const requests = new Map(this.#groups.map(({ name, limits }) => [name, limits.exclusiveCpuCores]));
    const plans = new Map(this.#plan?.groups.map((plan) => [plan.name, plan]));
    const groups = this.#stats().map(
      ({ name, memoryBytes, runningQueries }): WorkloadReport_Group => ({
        name,
        requestedCores: requests.get(name) ?? 0,
        grantedCores: plans.get(name)?.exclusiveSlots ?? 0,
        boundCpus: plans.get(name)?.cpus ?? [],
        usedCores: this.#usage.coresOf(name),
        loans: this.#usage.loansOf(name),
        memoryBytes,
        runningQueries,
      }),
    );
    return {
      hostId: host.id,
      allowedCpus: host.cpu.cpus,
      reservableCores: reservableCores(host.cpu),
      cpuMechanism: describeMechanism(host.cpu, settings, this.#cgroups?.version),
      cpuCaveat: describeCaveat(host.cpu, settings, this.#neighbors, this.#plan),
      sharedCores: this.#plan?.sharedSlots ?? 0,
      sharedCpus: this.#plan?.sharedCpus ?? [],
      groups: groups.filter((g) => g.requestedCores + g.usedCores + g.memoryBytes + g.runningQueries > 0),
    };
  }

  /** Cancels whatever still runs. */
  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    scheduling().stopScheduler(this.scheduler);
    await this.#cgroups?.remove();
  }

  #groupLimits(group: string): WorkloadLimits {
    return this.#groups.find(({ name }) => name === group)?.limits ?? DEFAULT_LIMITS;
  }

  #partyOf(group: string): Party {
    return this.#parties.get(group) ?? (group === BACKGROUND_GROUP ? BACKGROUND : this.#unknown);
  }

  #stats(): GroupStats[] {
    return scheduling().schedulerStats(this.scheduler);
  }

  #openCgroups(): CgroupTree | undefined {
    const { host, settings, log } = this.#options;
    if (!settings.useCgroup || !host.cgroups.cpu || whyNotDelegated(host.cgroups.cpu)) return undefined;
    try {
      return new CgroupTree(host.cgroups.cpu);
    } catch (error) {
      log.warn({ err: error }, 'cannot divide the cgroup, so the scheduler alone enforces CPU limits');
      return undefined;
    }
  }

  #refresh(): void {
    const { host, log } = this.#options;
    try {
      if (host.refresh()) this.#configure();
      this.#usage.sample(this.#stats(), performance.now(), host.cpu.capacity);
      this.#helperThreads.confineNewcomers();
      this.#cgroups?.sweep();
    } catch (error) {
      log.warn({ err: error }, "cannot follow the host's CPU limits");
    }
  }

  #configure(): void {
    const { host, settings, log, memoryBytes } = this.#options;
    const parties = this.#groups.map(({ name, limits }): [string, Party] => [
      name,
      Object.assign(this.#parties.get(name) ?? new Party(limits), { standing: limits }),
    ]);
    this.#parties = new Map(parties);
    const plan = planCpu(this.#groups, host.cpu, settings);
    if (this.#cgroups) this.#updateCgroups(this.#cgroups, plan);
    scheduling().configureScheduler(this.scheduler, plan);
    for (const { name, limits } of this.#groups) {
      scheduling().limitGroupMemory(this.scheduler, name, groupMemoryLimits(limits, memoryBytes));
    }
    this.#helperThreads.confineTo(plan.sharedCpus);
    this.#plan = plan;

    const { cpuMechanism, cpuCaveat, groups } = this.report();
    const reservations = groups
      .filter(({ requestedCores }) => requestedCores > 0)
      .map(({ name, requestedCores, grantedCores, boundCpus }) => ({ name, requestedCores, grantedCores, boundCpus }));
    const cpus = formatCpuList(host.cpu.cpus);
    log.info({ cpus, capacity: host.cpu.capacity, cpuMechanism, reservations }, 'divided the CPU');
    if (reservations.length > 0 && cpuCaveat) log.warn(cpuCaveat);
  }

  #updateCgroups(cgroups: CgroupTree, plan: CpuPlan): void {
    for (const { name } of this.#plan?.groups ?? []) cgroups.drop(name);
    for (const group of plan.groups) {
      try {
        group.cgroupThreadsFile = cgroups.apply(group);
      } catch (error) {
        this.#options.log.warn({ err: error, group: group.name }, "cannot set a workload group's cgroup");
      }
    }
  }
}
