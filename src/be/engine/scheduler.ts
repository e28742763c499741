import { addon, type Handle } from '../../common/addon.ts';
import type { Fragment_Spill } from '../../generated/fragment.ts';

/** A MemoryLedger. */
export type Ledger = Handle<'ledger'>;
export type Account = Handle<'account'>;
export type Scheduler = Handle<'scheduler'>;

/** This and CpuPlan are documented in native/scheduler/cpu_plan.h. */
export interface GroupPlan {
  name: string;
  weight: number;
  floorCores: number;
  capCores: number;
  exclusiveSlots: number;
  cpus: number[];
  cgroupThreadsFile: string;
}

export interface CpuPlan {
  sharedSlots: number;
  sharedCpus: number[];
  borrowing: boolean;
  quotaCores: number;
  groups: GroupPlan[];
}

/** As in native/memory/group_memory.h. */
export interface GroupMemoryLimits {
  capBytes: number;
  shareBytes: number;
  floorBytes: number;
}

/** As in native/common/query_limits.h. */
export interface QueryLimits {
  memoryBytes: number;
  cpuSeconds: number;
  scannedRows: number;
  cores: number;
  spill: Fragment_Spill;
  spillThresholdBytes: number;
  /** The id of the query, whose fragments on this BE count together. Empty if there is no limit to share. */
  sharedWith: string;
}

/** Whoever they are shared with. */
export const sameLimits = (left: QueryLimits, right: QueryLimits): boolean =>
  left.memoryBytes === right.memoryBytes &&
  left.cpuSeconds === right.cpuSeconds &&
  left.scannedRows === right.scannedRows &&
  left.cores === right.cores &&
  left.spill === right.spill &&
  left.spillThresholdBytes === right.spillThresholdBytes;

export interface GroupStats {
  name: string;
  cpuSeconds: number;
  borrowedSeconds: number;
  /** What it has borrowed from each group that has exclusive cores now. */
  loans: { owner: string; seconds: number }[];
  queueWaitSeconds: number;
  runningThreads: number;
  waitingThreads: number;
  memoryBytes: number;
  runningQueries: number;
}

interface Functions {
  createLedger(limitBytes: number, processLimitBytes: number): Ledger;
  /** `limitBytes` is for all queries together. */
  allowSpill(ledger: Ledger, folder: string, limitBytes: number): void;
  ledgerUsedBytes(ledger: Ledger): number;
  createScheduler(ledger: Ledger, slots: number): Scheduler;
  configureScheduler(scheduler: Scheduler, plan: CpuPlan): void;
  limitGroupMemory(scheduler: Scheduler, group: string, limits: GroupMemoryLimits): void;
  schedulerStats(scheduler: Scheduler): GroupStats[];
  chargeCpu(scheduler: Scheduler, group: string, micros: number): void;
  /** For memory that JavaScript holds for a group. Closing it releases what is left. */
  openAccount(scheduler: Scheduler, group: string, limits: QueryLimits): Account;
  /** Throws MEMORY_LIMIT if there is no room. */
  reserveMemory(account: Account, bytes: number): void;
  releaseMemory(account: Account, bytes: number): void;
  closeAccount(account: Account): void;
  /** Cancels what still runs, and blocks until it has ended. */
  stopScheduler(scheduler: Scheduler): void;
  /** What malloc holds unused goes back to the kernel, a little later. */
  returnFreeMemory(): void;
  /** No CPUs stands for all that the main thread may use. */
  bindThread(threadId: number, cpus: number[]): void;
}

export const scheduling = addon<Functions>;
