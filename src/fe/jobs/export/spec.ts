/** What the catalog keeps of an EXPORT TABLE. */
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import type { DraftFile } from '../../../generated/export.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { jobsTopic, type StoredJob } from '../../catalog/jobs.ts';
import { markChanged } from '../../catalog/revisions.ts';
import type { ExportTotals } from '../../write/export/export.ts';

export const EXPORT = 'export a table';

export interface Spec {
  label: string;
  database: string;
  table: string;
  /** These three are for SHOW EXPORT. */
  path: string;
  format: string;
  timeoutSeconds: number;
  /** The statement as it may be shown. */
  sql: string;
  /** Its text, encrypted. It is dropped when the job ends. */
  sealed?: string;
  /** Of the session that made it. */
  session: {
    database?: string;
    sqlMode: string;
    hints: [name: string, value: string][];
    computeGroup?: ComputeGroup;
    clientHost: string;
  };
}

export interface Progress {
  tries: number;
  /** That of the latest try, and so of its drafts. */
  queryId?: string;
  percent: number;
  /** Once it has these, the job can only publish them: it is neither cancelled nor started again. */
  drafts?: DraftFile[];
  totals?: ExportTotals;
}

export interface ExportRecord {
  stored: StoredJob;
  spec: Spec;
  progress: Progress;
}

export function exportOf(stored: StoredJob): ExportRecord {
  return { stored, spec: JSON.parse(stored.spec), progress: JSON.parse(stored.progress) };
}

/** For a job that is active. Ending it stops it, on whichever FE. */
export async function endExport(
  tx: CatalogTransaction,
  { stored, spec, progress }: ExportRecord,
  outcome: { totals: ExportTotals } | { message: string },
): Promise<void> {
  const totals = 'totals' in outcome ? outcome.totals : undefined;
  const changes = {
    status: totals ? 'FINISHED' : 'CANCELLED',
    message: 'message' in outcome ? outcome.message : '',
    spec: JSON.stringify({ ...spec, sealed: undefined }),
    progress: JSON.stringify({ ...progress, drafts: undefined, totals, percent: totals ? 100 : progress.percent }),
    finished_at_ms: Date.now(),
  } as const;
  await tx.updateTable('jobs').set(changes).where('id', '=', stored.id).execute();
  await markChanged(tx, [jobsTopic(EXPORT)]);
}
