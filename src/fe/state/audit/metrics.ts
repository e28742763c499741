import { type Counter, Histogram, type Registry } from 'prom-client';
import type { BulkheadError } from '../../../common/errors.ts';
import { counter } from '../../../common/metrics.ts';
import type { Activity } from '../admission/activity.ts';
import { GROUP_LABELS, labelsOf } from '../admission/admission.ts';

export class StatementMetrics {
  readonly #ended: Counter<'outcome'>;
  readonly #endedInGroup: Counter;
  readonly #duration: Histogram;

  constructor(registry: Registry) {
    const help = 'Statements that have ended, by OK or an error code';
    this.#ended = counter(registry, 'bulkhead_fe_statements_total', help, ['outcome']);
    // Prometheus cannot see the rise that creates a series, and alerts rest on these.
    for (const outcome of ['OK', 'INTERNAL', 'STORAGE', 'UNAVAILABLE']) this.#ended.inc({ outcome }, 0);
    this.#endedInGroup = counter(
      registry,
      'bulkhead_fe_workload_statements_total',
      'Ended statements that needed a BE. The type is select, or insert for all that change rows',
      [...GROUP_LABELS, 'type', 'outcome'],
    );
    this.#duration = new Histogram({
      name: 'bulkhead_fe_workload_statement_duration_seconds',
      help: 'Time from the start of a statement until its last row is queued for the client',
      labelNames: [...GROUP_LABELS, 'type'],
      buckets: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300],
      registers: [registry],
    });
  }

  noteEnd({ placement, queryType: type }: Activity, durationMs: number, failure: BulkheadError | undefined): void {
    const outcome = failure?.code ?? 'OK';
    this.#ended.inc({ outcome });
    if (!placement) return;
    const { compute_group, workload_group } = labelsOf(placement);
    this.#duration.observe({ compute_group, workload_group, type }, durationMs / 1000);
    this.#endedInGroup.inc({ compute_group, workload_group, type, outcome });
  }
}
