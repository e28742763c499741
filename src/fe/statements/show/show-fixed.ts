/** Listings that clients ask for and that hold nothing particular to a cluster. */
import { functionNames } from '../../sql/functions/registry.ts';
import { type Cell, integerColumn, type ResultColumn } from '../result.ts';

interface Listing {
  columns: (string | ResultColumn)[];
  rows(): Cell[][];
}

export const FIXED_LISTINGS = {
  // What MySQL would warn about is an error here.
  warnings: { columns: ['Level', integerColumn('Code'), 'Message'], rows: () => [] },
  routines: { columns: ['Db', 'Name', 'Type', 'Definer', 'Comment'], rows: () => [] },
  functions: { columns: ['Function Name'], rows: () => functionNames().map((name) => [name]) },
  triggers: { columns: ['Trigger', 'Event', 'Table', 'Statement', 'Timing'], rows: () => [] },
  events: { columns: ['Db', 'Name', 'Definer', 'Type', 'Status'], rows: () => [] },
  plugins: { columns: ['Name', 'Status', 'Type', 'Library', 'License'], rows: () => [] },
  charset: {
    columns: ['Charset', 'Description', 'Default collation', integerColumn('Maxlen')],
    rows: () => [['utf8mb4', 'UTF-8 Unicode', 'utf8mb4_bin', 4]],
  },
  collation: {
    columns: ['Collation', 'Charset', integerColumn('Id'), 'Default', 'Compiled', integerColumn('Sortlen')],
    rows: () => [['utf8mb4_bin', 'utf8mb4', 46, 'Yes', 'Yes', 1]],
  },
  engines: {
    columns: ['Engine', 'Support', 'Comment', 'Transactions', 'XA', 'Savepoints'],
    rows: () => [['OLAP', 'DEFAULT', 'Parquet files in the object store', 'YES', 'NO', 'YES']],
  },
  status: { columns: ['Variable_name', 'Value'], rows: () => [['Uptime', String(Math.floor(process.uptime()))]] },
} satisfies Record<string, Listing>;
