import { Counter, Histogram, type Registry } from 'prom-client';
import type { BulkheadError } from '../../common/errors.ts';

export class StatementMetrics {
  readonly #ended: Counter<'outcome'>;
  readonly #duration: Histogram;

  constructor(registry: Registry) {
    this.#ended = new Counter({
      name: 'bulkhead_fe_statements_total',
      help: 'Statements that have ended, by OK or the kind of their error.',
      labelNames: ['outcome'],
      registers: [registry],
    });
    this.#duration = new Histogram({
      name: 'bulkhead_fe_statement_duration_seconds',
      help: 'Time from the start of a statement until its last row is queued for the client.',
      buckets: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300],
      registers: [registry],
    });
  }

  noteEnd(durationMs: number, failure: BulkheadError | undefined): void {
    this.#duration.observe(durationMs / 1000);
    this.#ended.inc({ outcome: failure?.code ?? 'OK' });
  }
}
