import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Figures, StatementReply, Table } from '../../common/console-api.ts';
import { CONSOLE_LONG_RESULT } from '../../common/limits.ts';
import { showBytes, showCount, showDuration, showPercent } from '../format.ts';
import { Plan } from './plan.tsx';
import { ResultGrid } from './result-grid.tsx';

const CUT_OFF = `The rest was cut off. The console takes up to ${showCount(CONSOLE_LONG_RESULT.rows)} rows, as chosen under the editor, and fewer if they are wide. A MySQL client gets everything.`;

const NOT_HELD = 'Its rows are no longer held. Run it again to see them.';

export const isPlan = ({ columns }: Table): boolean => columns.length === 1 && columns[0]?.name === 'Explain String';

function Usage(figures: Figures): JSX.Element {
  const { cache_hits: hits = 0, cache_misses: misses = 0 } = figures;
  const items = [
    ['Compute group', figures.compute_group],
    ['Workload group', figures.workload_group],
    ['Queued', showDuration(figures.queue_ms)],
    ['CPU', showDuration(figures.cpu_ms)],
    ['Peak memory', showBytes(figures.peak_memory_bytes)],
    ['Rows read', showCount(figures.scan_rows)],
    ['Bytes read', showBytes(figures.scan_bytes)],
    ['From store', showBytes(figures.store_bytes)],
    ['Cache hits', showPercent(hits + misses > 0 ? hits / (hits + misses) : undefined)],
    ['Spilled', showBytes(figures.spill_bytes)],
  ];
  return (
    <dl class="profile">
      {items.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Rows({ table }: { table: Table }): JSX.Element {
  if (table.columns.length === 0 || table.rows.length < table.rowCount) return <p class="note">{NOT_HELD}</p>;
  if (isPlan(table)) return <Plan lines={table.rows.map(([line]) => line ?? '')} />;
  return <ResultGrid table={table} />;
}

export function Result({ result }: { result: StatementReply }): JSX.Element {
  const { table, figures } = result;
  // The page is drawn again at each poll, and a result can have a great many cells.
  const rows = useMemo(() => table && <Rows table={table} />, [table]);
  return (
    <>
      {table?.isCut && <p class="note">{CUT_OFF}</p>}
      {rows}
      {figures.cpu_ms > 0 && <Usage {...figures} />}
    </>
  );
}
