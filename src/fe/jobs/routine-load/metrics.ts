import { Gauge } from 'prom-client';
import { storedJobs } from '../../catalog/jobs.ts';
import type { Shared } from '../../state/shared.ts';
import { lagOf, ROUTINE_LOAD, type RoutineLoad, routineLoadOf } from './spec.ts';

const MEASURES: [name: string, help: string, read: (load: RoutineLoad) => number][] = [
  [
    'lag_messages',
    'Messages that a Routine Load had yet to load when it last looked',
    ({ progress }) => lagOf(progress).reduce((sum, [, lag]) => sum + lag, 0),
  ],
  [
    'stalled',
    '1 while a Routine Load is paused, or waits out a failure',
    ({ stored }) => Number(stored.status === 'PAUSED' || stored.message !== ''),
  ],
];

/** From the catalog, so that every FE shows every job. */
export function exportRoutineLoads({ catalog, registry }: Pick<Shared, 'catalog' | 'registry'>): void {
  for (const [name, help, read] of MEASURES) {
    const gauge = new Gauge({
      name: `bulkhead_fe_routine_load_${name}`,
      help,
      labelNames: ['database', 'routine_load'],
      registers: [registry],
      async collect(): Promise<void> {
        // The other metrics matter most when the catalog is away.
        const jobs = catalog.whyUnusable
          ? []
          : await catalog.read((tx) => storedJobs(tx, ROUTINE_LOAD, 'unended')).catch(() => []);
        gauge.reset();
        for (const load of jobs.map(routineLoadOf))
          gauge.set({ database: load.spec.database, routine_load: load.spec.name }, read(load));
      },
    });
  }
}
