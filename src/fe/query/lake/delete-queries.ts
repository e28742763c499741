/**
 * Turns Iceberg's delete files into our delete vectors. Each kind is an ordinary query, whose sink gathers the rows that
 * it finds as a DELETE's does. So later scans pay for a mask, and never for a join.
 */
import { firstNot } from '../../../common/bisect.ts';
import { DELETED_PATH_ID, DELETED_POSITION_ID } from '../../../common/iceberg/metadata.ts';
import { FILE_FIELD_ID, POSITION_FIELD_ID } from '../../../common/iceberg/table-version.ts';
import { ROW_POSITION_BITS } from '../../../common/row-ids.ts';
import { simpleType, type Type, type Value } from '../../../common/types.ts';
import { TableSink } from '../../../generated/load.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import type { BindContext, ResolvedTable } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { parseQuery } from '../../sql/parse.ts';
import { RowSet } from '../../sql/row-set.ts';
import type { DataFile, SourceColumn } from '../../sql/table-source.ts';
import { literal } from '../../sql/typing/literals.ts';
import type { Execution } from '../../state/session/execution.ts';
import { expressionContext } from '../expression-context.ts';
import { planBoundQuery } from '../plan-bound-query.ts';
import type { Dispatcher } from '../run-plan.ts';
import { columnOf } from './columns.ts';
import { type ListedFile, reachesAll } from './delete-index.ts';

export interface OpenedFile {
  listed: ListedFile;
  file: DataFile;
}

export interface DeleteQuery {
  name: string;
  external: ExternalStore;
  data: readonly OpenedFile[];
  deletes: readonly OpenedFile[];
  /** The columns that equality deletes compare. Absent for position deletes. */
  keys?: readonly SourceColumn[];
}

/** A row's id is its file's place in `data`, and then this many bits for its own in the file. */
const POSITION_BITS = 40;
const WINDOW_ROWS = 2 ** ROW_POSITION_BITS;
const WINDOWS_PER_FILE = 2 ** (POSITION_BITS - ROW_POSITION_BITS);
const EVERY_PARTITION = -1;

const [STRING, BIGINT] = [simpleType('STRING'), simpleType('BIGINT')];
const FILE: SourceColumn = { name: 'file', fieldId: FILE_FIELD_ID, type: STRING, nullable: false };
const POSITION: SourceColumn = { name: 'pos', fieldId: POSITION_FIELD_ID, type: BIGINT, nullable: false };
const NAMED_ROWS = [
  { id: DELETED_PATH_ID, name: 'file_path', type: 'string', required: true },
  { id: DELETED_POSITION_ID, name: 'pos', type: 'long', required: true },
].map((field) => columnOf(field, { [field.id]: [field.name] }));

const FACTS: [string, Type, (file: ListedFile, place: number) => Value][] = [
  ['file', STRING, ({ key }) => key],
  ['path', STRING, ({ entry }) => entry.path],
  ['seq', BIGINT, ({ entry }) => BigInt(entry.sequence)],
  ['row_count', BIGINT, ({ entry }) => BigInt(entry.rowCount)],
  ['part', BIGINT, (file) => BigInt(reachesAll(file) ? EVERY_PARTITION : file.partition.number)],
  ['first_id', BIGINT, (_, place) => BigInt(place) << BigInt(POSITION_BITS)],
];

const BY_POSITION = `SELECT f.first_id + x.pos FROM deletes x JOIN delete_files g ON x.file = g.file
  JOIN data_files f ON x.file_path = f.path WHERE g.seq >= f.seq AND x.pos >= 0 AND x.pos < f.row_count`;

const byEquality = (keys: readonly string[]): string =>
  `SELECT f.first_id + d.pos FROM data_rows d JOIN data_files f ON d.file = f.file LEFT SEMI JOIN (
    SELECT ${keys}, g.part, MAX(g.seq) AS seq FROM deletes x JOIN delete_files g ON x.file = g.file GROUP BY ${keys}, g.part
  ) x ON ${keys.map((key) => `x.${key} <=> d.${key}`).join(' AND ')} AND x.seq > f.seq
    AND (x.part = f.part OR x.part = ${EVERY_PARTITION})`;

function factsOf(files: readonly OpenedFile[]): ResolvedTable {
  return {
    kind: 'listing',
    columns: FACTS.map(([name, type]) => ({ name, type })),
    async read(columns, positions) {
      const facts = positions.map((position) => FACTS[position] as (typeof FACTS)[number]);
      const rows = files.map(({ listed }, place) => facts.map(([, type, of]) => literal(type, of(listed, place))));
      return { kind: 'values', columns, rows };
    },
  };
}

/** Adds the rows of one window of a file to those of its row groups. */
function spread(rows: RowSet, firstRow: number, { rowGroups }: DataFile, into: Record<number, RowSet>): void {
  const positions = rows.positions();
  const countBefore = (row: number): number =>
    firstNot(0, positions.length, (at) => firstRow + (positions[at] as number) < row);
  let start = 0;
  for (const [rowGroup, { rowCount }] of rowGroups.entries()) {
    const own = positions.subarray(countBefore(start), countBefore(start + rowCount));
    const shift = firstRow - start;
    if (own.length > 0)
      into[rowGroup] = RowSet.of(own.map((position) => position + shift)).union(into[rowGroup] ?? RowSet.EMPTY);
    start += rowCount;
  }
}

/** Gives the deleted rows of each data file, by row group. */
export async function findDeleted(
  { name, external, data, deletes, keys }: DeleteQuery,
  dispatcher: Dispatcher,
  execution: Execution,
): Promise<Record<number, RowSet>[]> {
  const compared = keys?.map((column, at) => ({ ...column, name: `k${at}` }));
  const stored = (files: readonly OpenedFile[], columns: SourceColumn[]): ResolvedTable => ({
    kind: 'stored',
    source: { name, external, columns, files: files.map(({ file }) => file) },
  });
  const tables: Record<string, ResolvedTable> = {
    data_rows: stored(data, [FILE, POSITION, ...(compared ?? [])]),
    deletes: stored(deletes, [FILE, ...(compared ?? NAMED_ROWS)]),
    data_files: factsOf(data),
    delete_files: factsOf(deletes),
  };
  const names: BindContext = {
    ...expressionContext(execution),
    database: name,
    table: async (_, table) => tables[table] as ResolvedTable,
    tableFunction: () => Promise.reject(new Error('These queries have no table functions')),
  };
  const query = parseQuery(compared ? byEquality(compared.map((column) => column.name)) : BY_POSITION);
  const plan = await planBoundQuery(await bindQuery(query, names), execution);
  const sink = TableSink.create({ deletes: { idColumn: 0 } });
  const found = data.map((): Record<number, RowSet> => ({}));
  const workloadGroup = await dispatcher.admitEarly(execution);
  await dispatcher.runPlan(plan, execution, { sink, workloadGroup }, async ({ written }) => {
    for (const { number, rows } of written?.deleted?.groups ?? []) {
      const place = Math.floor(number / WINDOWS_PER_FILE);
      const firstRow = (number % WINDOWS_PER_FILE) * WINDOW_ROWS;
      spread(
        RowSet.fromBytes(rows),
        firstRow,
        (data[place] as OpenedFile).file,
        found[place] as Record<number, RowSet>,
      );
      await dispatcher.giveWay(execution);
    }
  });
  return found;
}
