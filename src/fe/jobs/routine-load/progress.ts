/** How a task's outcome enters its job's row. */
import { BulkheadError } from '../../../common/errors.ts';
import type { OffsetRange } from '../../../generated/kafka.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { isActive, storedJob } from '../../catalog/jobs.ts';
import type { Written } from '../../write/write-rows.ts';
import type { Settings } from './settings.ts';
import { type Progress, type RoutineLoad, routineLoadOf } from './spec.ts';

/** As in Doris, bad rows are counted over this many full batches. */
const BATCHES_PER_WINDOW = 10;

/** The job was paused, changed or moved on, perhaps by another FE, since the task read it. */
export class OvertakenError extends BulkheadError {
  constructor() {
    super('CANCELLED', 'The Routine Load was paused or changed');
  }
}

export class TooManyBadRowsError extends BulkheadError {
  readonly samples: string[];

  constructor(problem: string, samples: string[]) {
    super('BAD_VALUE', `too many filtered rows: ${problem}. ${samples[0]}`);
    this.samples = samples;
  }
}

/** Changes the job's progress as it is in `tx`, if the job is still the one that `seen` shows. */
export async function amend(
  tx: CatalogTransaction,
  seen: RoutineLoad,
  change: (progress: Progress) => void,
): Promise<void> {
  const stored = await storedJob(tx, seen.stored.id);
  if (!stored || !isActive(stored) || stored.spec !== seen.stored.spec) throw new OvertakenError();
  const { progress } = routineLoadOf(stored);
  change(progress);
  const changes = { progress: JSON.stringify(progress), status: 'RUNNING' as const, message: '' };
  await tx.updateTable('jobs').set(changes).where('id', '=', stored.id).execute();
}

/** Throws unless the ranges start just where the job is, which is what makes each message load once. */
export function advance(
  progress: Progress,
  ranges: readonly OffsetRange[],
  written: Written,
  settings: Settings,
): void {
  for (const { partition, from, to } of ranges) {
    if (progress.offsets[partition] !== from) throw new OvertakenError();
    progress.offsets[partition] = to;
  }
  const { counts, window } = progress;
  if (window.rows >= BATCHES_PER_WINDOW * settings.maxBatchRows) Object.assign(window, { rows: 0, bad: 0 });
  window.rows += written.totalRows - written.unselectedRows;
  window.bad += written.badRows;
  if (written.badRows > 0) {
    const share = `${window.bad} of ${window.rows} are bad`;
    const { maxErrors, maxFilterRatio } = settings;
    progress.samples = written.badRowMessages;
    if (window.bad > maxErrors)
      throw new TooManyBadRowsError(`${share}, and max_error_number is ${maxErrors}`, progress.samples);
    if (window.bad > maxFilterRatio * window.rows) {
      throw new TooManyBadRowsError(`${share}, and max_filter_ratio is ${maxFilterRatio}`, progress.samples);
    }
  }
  counts.totalRows += written.totalRows;
  counts.loadedRows += written.totalRows - written.badRows - written.unselectedRows;
  counts.errorRows += written.badRows;
  counts.unselectedRows += written.unselectedRows;
  counts.receivedBytes += written.readBytes;
  counts.committedTaskNum++;
}
