import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Cells, Table } from '../../common/console-api.ts';
import { useConsole } from '../context.ts';
import { plural, showCount } from '../format.ts';
import { type Column, DataTable } from '../parts/data-table.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { copy, download } from './spreadsheet/give.ts';
import { isNumeric, type Sheet } from './spreadsheet/sheet.ts';
import { csvOf, htmlOf, tsvOf } from './spreadsheet/text.ts';
import { MAX_CELL_CHARACTERS, xlsxOf } from './spreadsheet/xlsx.ts';

/** A longer value is shown whole only when it is asked for. */
const SHOWN_CHARACTERS = 60;
/** As many as a browser draws at once without a pause. */
const CELLS_AT_ONCE = 10_000;

function LongValue({ name, value }: { name: string; value: string }): JSX.Element {
  const { open } = useConsole();
  const copyButton = (
    <button type="button" onClick={() => copy({ 'text/plain': value })}>
      Copy
    </button>
  );
  const dialog = (
    <Dialog title={name} buttons={copyButton}>
      <pre class="statement whole">{value}</pre>
    </Dialog>
  );
  return (
    <button type="button" class="value" title="Show all of it" onClick={() => open(dialog)}>
      {value.slice(0, SHOWN_CHARACTERS).replaceAll('\n', '↵')}
      {value.length > SHOWN_CHARACTERS && '…'}
    </button>
  );
}

function cellOf(name: string, value: string | null, isOnlyRow: boolean): JSX.Element | string {
  if (value === null) return <i class="muted">NULL</i>;
  if (value.length <= SHOWN_CHARACTERS && !value.includes('\n')) return value;
  return isOnlyRow ? <pre>{value}</pre> : <LongValue name={name} value={value} />;
}

function Exports({ sheet }: { sheet: Sheet }): JSX.Element {
  const [said, say] = useState('');
  const rows = plural(sheet.rows.length, 'row');
  const copyAll = (): void => {
    const isCopied = copy({ 'text/plain': tsvOf(sheet), 'text/html': htmlOf(sheet) });
    say(isCopied ? `Copied ${rows}.` : 'The browser did not allow the copy.');
  };
  const saveXlsx = (): void => {
    download('result.xlsx', xlsxOf(sheet));
    const isCut = sheet.rows.some((row) => row.some((value) => (value?.length ?? 0) > MAX_CELL_CHARACTERS));
    const cut = ` Values were cut to the ${showCount(MAX_CELL_CHARACTERS)} characters that a cell holds.`;
    say(`Saved ${rows}.${isCut ? cut : ''}`);
  };
  const saveCsv = (): void => {
    download('result.csv', csvOf(sheet));
    say(`Saved ${rows}.`);
  };
  return (
    <div class="exports">
      <button type="button" class="small" onClick={copyAll}>
        Copy
      </button>
      <button type="button" class="small" onClick={saveXlsx}>
        Download Excel
      </button>
      <button type="button" class="small" onClick={saveCsv}>
        Download CSV
      </button>
      <span role="status" class="muted">
        {said}
      </span>
    </div>
  );
}

export function ResultGrid({ table: { columns, rows } }: { table: Table }): JSX.Element {
  const shown = columns.map(
    ({ name, kind }, index): Column<Cells> => [
      name,
      (row) => cellOf(name, row[index] ?? null, rows.length === 1),
      isNumeric(kind) ? 'number' : undefined,
      (row) => row[index],
    ],
  );
  return (
    <DataTable
      columns={shown}
      items={rows}
      isGrid
      step={Math.min(1000, Math.ceil(CELLS_AT_ONCE / columns.length))}
      toolbar={(sorted) => <Exports sheet={{ columns, rows: sorted }} />}
    />
  );
}
