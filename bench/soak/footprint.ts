/** What the FE and the BE that live through the run hold, over time. */
import { readdir } from 'node:fs/promises';
import { type ServerProcess, sumMetric } from '../../test/support/process.ts';
import { median, percentile } from '../support/statistics.ts';
import type { Rig } from './rig.ts';

const MEGABYTE = 2 ** 20;
/** V8 may go minutes without a full collection, and until one the heap's size says nothing of what is alive. */
const SAMPLES_PER_COLLECTION = 30;

type Reader = (metrics: string, pid: number) => number | Promise<number>;

/** `slack` is the growth that still counts as flat, beside a tenth of the earlier figure. */
const MEASURES: { name: string; slack: number; read: Reader; summarize?: (values: number[]) => number }[] = [
  { name: 'resident MB', slack: 0, read: (text) => sumMetric(text, 'process_resident_memory_bytes') / MEGABYTE },
  {
    name: 'JavaScript heap MB, lowest',
    summarize: (values) => percentile(values, 0),
    slack: 5,
    read: (text) => sumMetric(text, 'nodejs_heap_size_used_bytes') / MEGABYTE,
  },
  { name: 'threads', slack: 2, read: async (_, pid) => (await readdir(`/proc/${pid}/task`)).length },
  { name: 'descriptors', slack: 4, read: (text) => sumMetric(text, 'process_open_fds') },
  { name: 'metric series', slack: 0, read: (text) => text.match(/^\w/gm)?.length ?? 0 },
];

export interface Trend {
  what: string;
  /** The median of each quarter of the run. */
  quarters: number[];
  flat: boolean;
}

export class Footprints {
  readonly #series: { what: string; server: ServerProcess<{ httpPort: number }>; samples: number[][] }[];

  constructor(survivors: Rig['survivors']) {
    this.#series = Object.entries(survivors).map(([what, server]) => ({ what, server, samples: [] }));
  }

  async sample(): Promise<void> {
    for (const { server, samples } of this.#series) {
      if (samples.length % SAMPLES_PER_COLLECTION === 0) process.kill(server.pid, 'SIGUSR2');
      const metrics = await (await fetch(`${server.httpUrl}/metrics`)).text();
      samples.push(await Promise.all(MEASURES.map(({ read }) => read(metrics, server.pid))));
    }
  }

  /** Caches and pools fill in the first quarter, so the last is compared with the second. */
  trends(): Trend[] {
    return this.#series.flatMap(({ what, samples }) =>
      MEASURES.map(({ name, slack, summarize = median }, index) => {
        const values = samples.map((sample) => sample[index] as number);
        const quarter = (number: number): number =>
          summarize(values.slice((number * values.length) / 4, ((number + 1) * values.length) / 4));
        return {
          what: `${what} ${name}`,
          quarters: [0, 1, 2, 3].map(quarter),
          flat: quarter(3) <= 1.1 * quarter(1) + slack,
        };
      }),
    );
  }
}
