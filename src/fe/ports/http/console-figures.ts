import type { Figures } from '../../../common/console-api.ts';
import type { Access } from '../../state/access/access.ts';
import { type AuditRecord, SCAN_FIGURES } from '../../state/audit/record.ts';

/** What a statement's own user may be shown of its record. Fields are named, so that a new one is not given out unasked. */
export function figuresOf(record: AuditRecord, { isAdmin }: Access): Figures {
  const { query_id, compute_group, workload_group, duration_ms, queue_ms, cpu_ms, peak_memory_bytes, spill_bytes } =
    record;
  const scanned = record.withheld === 'figures' && !isAdmin ? [] : SCAN_FIGURES.map((name) => [name, record[name]]);
  return {
    ...{ query_id, compute_group, workload_group, duration_ms, queue_ms, cpu_ms, peak_memory_bytes, spill_bytes },
    ...Object.fromEntries(scanned),
  };
}
