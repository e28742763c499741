import { createHash } from 'node:crypto';
import type { Counter } from 'prom-client';
import type { ComputeGroup, LiveBackend } from '../../common/cluster-view.ts';
import { BulkheadError } from '../../common/errors.ts';
import type { PeerUnavailableError } from '../../common/rpc/wire.ts';
import { chooseComputeGroup } from '../state/session/compute-group.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Shared } from '../state/shared.ts';

/** A statement that has lost a BE in this many attempts may be what is killing them. */
const MAX_LOSSES = 2;
const KEEPS_LOSING = `${MAX_LOSSES} backends were lost while they ran it`;

/** How long such a statement is refused, so that a client's own retries cannot kill the rest of the group. */
const QUARANTINE_MS = 60_000;

export interface FailoverUses extends Pick<Shared, 'cluster' | 'log'> {
  /** Why each statement is refused, by its fingerprint. */
  quarantine: Map<string, string>;
  retries: Counter;
}

function fingerprint({ session, parameters, areLiterals }: Execution): string {
  const values = areLiterals ? [] : parameters.map(({ value }) => value);
  const parts = [session.account.id, session.database, session.running?.sql, ...values];
  return createHash('sha256').update(parts.join('\0')).digest('hex');
}

/** Decides, for one statement, whether and where to try again when a BE is lost. */
export class Failover {
  readonly #uses: FailoverUses;
  readonly #execution: Execution;
  readonly #group: ComputeGroup;
  readonly #avoided: LiveBackend[] = [];
  #losses = 0;

  constructor(uses: FailoverUses, execution: Execution) {
    this.#uses = uses;
    this.#execution = execution;
    this.#group = chooseComputeGroup(uses.cluster, execution);
    const reason = uses.quarantine.size > 0 && uses.quarantine.get(fingerprint(execution));
    if (reason) {
      throw new BulkheadError('UNAVAILABLE', `This query is refused for ${QUARANTINE_MS / 1000} s because ${reason}`);
    }
  }

  /** A BE that already holds a load's data finishes the load, even if it is being decommissioned. */
  backends(pinnedTo: string | undefined): readonly LiveBackend[] {
    if (pinnedTo) {
      const members = this.#uses.cluster.members(this.#group);
      return members.filter((backend) => backend.alive && !this.#avoided.includes(backend));
    }
    return this.#avoided.length === 0 ? this.#uses.cluster.requireBackends(this.#group) : this.#remaining();
  }

  /** Returns if the statement may run again, and otherwise throws the error for its user. */
  async recover(error: PeerUnavailableError, used: LiveBackend[], hasReplied: boolean): Promise<void> {
    const { cluster, retries, log } = this.#uses;
    const { queryId } = this.#execution;
    const lost = used.find(({ address }) => address === error.address);
    if (!lost) throw error;
    // Others may have gone at the same moment, as when a machine fails or a pool is stopped.
    await Promise.all(used.map((backend) => backend.lost.aborted || cluster.recheck(backend)));
    this.#avoided.push(lost);
    if (!lost.report.draining && ++this.#losses === MAX_LOSSES) this.quarantine(KEEPS_LOSING);
    const obstacle = this.#obstacle(hasReplied);
    if (obstacle) throw new BulkheadError('UNAVAILABLE', `${error.message}. The query was not retried: ${obstacle}`);
    retries.inc();
    log.warn({ queryId, backend: lost.address, reason: error.message }, 'retrying on the other backends');
  }

  quarantine(reason: string): void {
    const { quarantine } = this.#uses;
    const statement = fingerprint(this.#execution);
    quarantine.set(statement, reason);
    setTimeout(() => quarantine.delete(statement), QUARANTINE_MS).unref();
  }

  #remaining(): LiveBackend[] {
    return this.#uses.cluster.liveBackends(this.#group).filter((backend) => !this.#avoided.includes(backend));
  }

  #obstacle(hasReplied: boolean): string | undefined {
    if (hasReplied) return 'part of its result had been delivered';
    if (this.#losses >= MAX_LOSSES) return KEEPS_LOSING;
    if (this.#remaining().length === 0) return `compute group '${this.#group.name}' has no other live backend`;
    return undefined;
  }
}
