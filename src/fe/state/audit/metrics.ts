import { Counter, type Registry } from 'prom-client';
import type { BulkheadError } from '../../../common/errors.ts';
import { type HistogramSeries, QuickHistogram } from '../../../common/histogram.ts';
import type { Activity } from '../admission/activity.ts';
import { GROUP_LABELS, labelsOf } from '../admission/admission.ts';
import type { Placement, WorkloadGroup } from '../workload/groups.ts';

/** Statements that succeeded since the counters were last read. A counter's own step costs a lookup 0.5%. */
interface Tally {
  labels: Record<(typeof GROUP_LABELS)[number] | 'type', string>;
  count: number;
  durations: HistogramSeries;
}

export class StatementMetrics {
  readonly #tallies = new Map<WorkloadGroup, Tally[]>();
  readonly #ended: Counter<'outcome'>;
  readonly #endedInGroup: Counter;
  readonly #duration: QuickHistogram;

  constructor(registry: Registry) {
    const counter = (name: string, help: string, labelNames: string[]): Counter =>
      new Counter({ name, help, labelNames, registers: [registry], collect: () => this.#addTallies() });
    const help = 'Statements that have ended, by OK or an error code';
    this.#ended = counter('bulkhead_fe_statements_total', help, ['outcome']);
    // Prometheus cannot see the rise that creates a series, and alerts rest on these.
    for (const outcome of ['OK', 'INTERNAL', 'STORAGE', 'UNAVAILABLE']) this.#ended.inc({ outcome }, 0);
    this.#endedInGroup = counter(
      'bulkhead_fe_workload_statements_total',
      'Ended statements that needed a BE. The type is select, or insert for all that change rows',
      [...GROUP_LABELS, 'type', 'outcome'],
    );
    this.#duration = new QuickHistogram(
      registry,
      'bulkhead_fe_workload_statement_duration_seconds',
      'Time from the start of a statement until its last row is queued for the client',
      [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300],
    );
  }

  noteEnd({ placement, queryType: type }: Activity, durationMs: number, failure: BulkheadError | undefined): void {
    if (failure || !placement) this.#ended.inc({ outcome: failure?.code ?? 'OK' });
    if (!placement) return;
    const tally = this.#tallyOf(placement, type);
    tally.durations.observe(durationMs / 1000);
    if (failure) this.#endedInGroup.inc({ ...tally.labels, outcome: failure.code });
    else tally.count++;
  }

  #tallyOf(placement: Placement, type: string): Tally {
    const tallies = this.#tallies.get(placement.group) ?? [];
    const { name } = placement.computeGroup;
    const known = tallies.find(({ labels }) => labels.compute_group === name && labels.type === type);
    if (known) return known;
    const labels = { ...labelsOf(placement), type };
    const tally = { labels, count: 0, durations: this.#duration.seriesOf(labels) };
    this.#tallies.set(placement.group, [...tallies, tally]);
    return tally;
  }

  #addTallies(): void {
    for (const { labels, count } of [...this.#tallies.values()].flat().filter((tally) => tally.count > 0)) {
      this.#ended.inc({ outcome: 'OK' }, count);
      this.#endedInGroup.inc({ ...labels, outcome: 'OK' }, count);
    }
    this.#tallies.clear();
  }
}
