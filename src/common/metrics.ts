import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { QuickHistogram } from './histogram.ts';
import { VERSION } from './version.ts';

type Labels = Partial<Record<string, string | number>>;
export type Series = [labels: Labels, value: number];

/** For a process that nobody scrapes. */
const PRUNE_EVERY_MS = 60_000;

export function counter(registry: Registry, name: string, help: string, labelNames: readonly string[] = []): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}

/** For what every query counts. `inc` reads its labels as text each time, so `add` leaves that until the counter is read. */
export class QuickCounter<Key> extends Counter {
  readonly #added = new Map<Key, number>();
  readonly #labelsOf: (key: Key) => Labels;

  constructor(
    registry: Registry,
    name: string,
    help: string,
    labelNames: readonly string[],
    labelsOf: (key: Key) => Labels,
  ) {
    super({ name, help, labelNames, registers: [registry] });
    this.#labelsOf = labelsOf;
  }

  add(key: Key, amount: number): void {
    this.#added.set(key, (this.#added.get(key) ?? 0) + amount);
  }

  override get(): ReturnType<Counter['get']> {
    for (const [key, amount] of this.#added) this.inc(this.#labelsOf(key), amount);
    this.#added.clear();
    return super.get();
  }
}

/** Exports values that are kept elsewhere, and read at each scrape. A name that ends in `_total` makes it a counter. */
export function exportReading(
  registry: Registry,
  name: string,
  help: string,
  labelNames: readonly string[],
  read: () => Series[],
): void {
  const collect = (): void => {
    metric.reset();
    for (const [labels, value] of read()) metric.inc(labels, value);
  };
  const options = { name, help, labelNames, registers: [registry], collect };
  const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
}

export function exportNumber(registry: Registry, name: string, help: string, read: () => number | boolean): void {
  exportReading(registry, name, help, [], () => [[{}, Number(read())]]);
}

export function exportReadiness(registry: Registry, whyNotReady: () => string | undefined): void {
  exportNumber(registry, 'bulkhead_ready', 'Whether /readyz says that it can take work', () => !whyNotReady());
}

/** A process's metrics, which start with those of any Node.js program. */
export class MetricsRegistry extends Registry {
  /** Whether a workload group still exists. The series that were counted for one that does not are removed. */
  groupExists: (labels: Labels) => boolean = () => true;

  constructor() {
    super();
    collectDefaultMetrics({ register: this, eventLoopMonitoringPrecision: 100 });
    for (const { name } of this.getMetricsAsArray()) {
      // Some of these gauges are named as counters, and the lag's percentiles include the sampling period.
      if (/^nodejs_(active_|eventloop_lag_(?!seconds))/.test(name)) this.removeSingleMetric(name);
    }
    exportReading(this, 'bulkhead_build_info', 'Always 1. Its label is the version', ['version'], () => [
      [{ version: VERSION }, 1],
    ]);
    setInterval(() => void this.#prune(), PRUNE_EVERY_MS).unref();
  }

  override async metrics(): Promise<string> {
    await this.#prune();
    return super.metrics();
  }

  async #prune(): Promise<void> {
    for (const metric of this.getMetricsAsArray()) {
      if (!(metric instanceof Counter || metric instanceof Histogram || metric instanceof QuickHistogram)) continue;
      for (const { labels } of (await metric.get()).values) {
        if (labels.workload_group && labels.le === undefined && !this.groupExists(labels)) metric.remove(labels);
      }
    }
  }
}
