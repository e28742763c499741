import type { Metric, Registry } from 'prom-client';

type Labels = Partial<Record<string, string | number>>;

/** The counts for one set of labels. */
export class HistogramSeries {
  readonly labels: Labels;
  /** For each bound, and then for what is above them all. */
  readonly counts: Float64Array;
  sum = 0;
  readonly #bounds: readonly number[];

  constructor(labels: Labels, bounds: readonly number[]) {
    this.labels = labels;
    this.counts = new Float64Array(bounds.length + 1);
    this.#bounds = bounds;
  }

  observe(value: number): void {
    let at = 0;
    while (at < this.#bounds.length && value > (this.#bounds[at] as number)) at++;
    this.counts[at] = (this.counts[at] as number) + 1;
    this.sum += value;
  }
}

const keyOf = (labels: Labels): string => JSON.stringify(Object.entries(labels).sort());

/** For what every query observes. prom-client's looks its labels and bounds up as text each time, at 1% of a lookup. */
export class QuickHistogram {
  readonly type = 'histogram';
  readonly aggregator = 'sum';
  readonly name: string;
  readonly help: string;
  readonly #bounds: readonly number[];
  readonly #series = new Map<string, HistogramSeries>();

  constructor(registry: Registry, name: string, help: string, bounds: readonly number[]) {
    this.name = name;
    this.help = help;
    this.#bounds = bounds;
    registry.registerMetric(this as unknown as Metric);
  }

  /** The caller keeps it. */
  seriesOf(labels: Labels): HistogramSeries {
    const key = keyOf(labels);
    const series = this.#series.get(key) ?? new HistogramSeries(labels, this.#bounds);
    this.#series.set(key, series);
    return series;
  }

  remove(labels: Labels): void {
    this.#series.delete(keyOf(labels));
  }

  /** As a registry reads a metric. */
  async get() {
    const { name, help, type, aggregator } = this;
    const values = [...this.#series.values()].flatMap(({ labels, counts, sum }) => {
      let total = 0;
      const buckets = [...counts].map((count, at) => {
        total += count;
        const bounded: Labels = { le: this.#bounds[at] ?? '+Inf', ...labels };
        return { metricName: `${name}_bucket`, labels: bounded, value: total };
      });
      const totals = Object.entries({ sum, count: total });
      return [...buckets, ...totals.map(([suffix, value]) => ({ metricName: `${name}_${suffix}`, labels, value }))];
    });
    return { name, help, type, aggregator, values };
  }
}
