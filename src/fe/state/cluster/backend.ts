import type { LiveBackend } from '../../../common/cluster-view.ts';
import { coalesce } from '../../../common/coalesce.ts';
import { messageOf } from '../../../common/errors.ts';
import { formatAddress, PeerUnavailableError } from '../../../common/rpc/wire.ts';
import { Stop } from '../../../common/stop.ts';
import { BackendReport } from '../../../generated/backend.ts';
import type { CatalogSchema } from '../../catalog/schema.ts';

export type BackendRecord = CatalogSchema['backends'];

export const HEARTBEAT_TIMEOUT_MS = 2500;

/** A member of the cluster, and what this FE has heard from it. */
export class Backend implements LiveBackend {
  readonly id: number;
  readonly host: string;
  readonly address: string;
  /** Sends a heartbeat and resolves, never rejecting, once its outcome is recorded. */
  readonly check: () => Promise<void>;
  record: BackendRecord;
  report = BackendReport.create();
  alive = false;
  /** A joining BE is warmed once it is up. A leaving one has handed its share over and takes no more work. */
  phase: 'joining' | 'warming' | 'serving' | 'handing over' | 'leaving' = 'serving';
  lastHeartbeatMs: number | undefined;
  failures = 0;
  error = '';
  #lost = new Stop();

  constructor(record: BackendRecord, heartbeat: (backend: Backend) => Promise<BackendReport>, onChange: () => void) {
    this.id = record.id;
    this.host = record.host;
    this.address = formatAddress(record.host, record.port);
    this.record = record;
    this.check = coalesce(async () => {
      const before = this.available;
      const sentAtMs = Date.now();
      await heartbeat(this).then(
        (report) => this.#answered(report),
        (error: unknown) => this.#failed(error, Date.now() - sentAtMs >= HEARTBEAT_TIMEOUT_MS),
      );
      if (this.available !== before) onChange();
    });
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  get available(): boolean {
    return this.alive && !this.report.draining;
  }

  /** It has left the cluster. One that was dropped, and not drained, takes its running work with it. */
  forget(): void {
    if (this.record.state === 'decommissioning') return;
    this.#lost.abort(new PeerUnavailableError(this.address, `Backend ${this.address} was dropped`));
  }

  #answered(report: BackendReport): void {
    if (this.lost.aborted) this.#lost = new Stop();
    this.report = report;
    this.alive = true;
    this.lastHeartbeatMs = Date.now();
    this.failures = 0;
    this.error = '';
  }

  #failed(error: unknown, timedOut: boolean): void {
    this.failures++;
    this.error = messageOf(error);
    // One late answer may be a pause of our own. A refusal is certain, and calls that it affects fail by themselves.
    if (timedOut && this.failures === 1) return;
    this.alive = false;
    if (timedOut) this.#lost.abort(new PeerUnavailableError(this.address, `Backend ${this.address} stopped answering`));
  }
}
