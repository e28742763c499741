import { exportNumber, exportReading } from '../common/metrics.ts';
import type { BackendReport } from '../generated/backend.ts';
import type { BackendServices } from './services.ts';

const FIGURES = [
  ['cpu_cores', 'cpuCores', 'Cores that the BE may use'],
  ['memory_used_bytes', 'memoryUsedBytes', 'What queries and the block pool hold'],
  ['disk_available_bytes', 'diskAvailableBytes', 'Free space on the disk of --data-dir'],
  ['disk_total_bytes', 'diskTotalBytes', 'The size of that disk'],
  ['open_uploads', 'openUploads', 'Stream Loads that are being received'],
] as const;

/** The figures of the BE as a whole. */
export function registerBackendMetrics(
  { metrics, memory, membership }: BackendServices,
  report: () => BackendReport,
): void {
  for (const [name, field, help] of FIGURES) exportNumber(metrics, `bulkhead_be_${name}`, help, () => report()[field]);
  const help = 'What queries and the block pool may hold together';
  exportNumber(metrics, 'bulkhead_be_memory_limit_bytes', help, () => memory.ledgerBytes);
  exportReading(metrics, 'bulkhead_be_info', '1 once the BE has joined a compute group', ['compute_group'], () =>
    membership.view ? [[{ compute_group: membership.view.computeGroup }, 1]] : [],
  );
}
