/** LOAD DATA LOCAL INFILE. The file passes through this FE a piece at a time, as the BE that loads it asks. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_STREAM_LOAD_BYTES } from '../../../common/limits.ts';
import { TextFormat, type TextFormat_Infile } from '../../../generated/table.ts';
import type { Table } from '../../catalog/table.ts';
import { tooManyBadRows } from '../../jobs/load-job.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { Options } from '../../query/external/options.ts';
import { textFiles, textSource } from '../../query/external/text-source.ts';
import type { Expression, TableName } from '../../sql/ast.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import { refuse } from '../../sql/refuse.ts';
import { writableColumn } from '../../write/assignment.ts';
import { changeOf } from '../../write/commit.ts';
import { badRowPolicy, readLoadSettings, textFormatFor } from '../../write/file-load.ts';
import { type ColumnMapping, rowsOfFiles } from '../../write/file-rows.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import type { StatementResult } from '../result.ts';

type Mark = Exclude<keyof TextFormat_Infile, 'skipLines'>;

export interface LoadDataStatement {
  kind: 'load data';
  file: string;
  replaces: boolean;
  table: TableName;
  partitions: PartitionNames | null;
  /** In hexadecimal digits. */
  marks: Partial<Record<Mark, string>>;
  skipLines: number;
  fields: { name: string; isVariable?: boolean }[];
  derived: ColumnMapping['derived'];
  properties: [string, string][];
}

const DEFAULT_MARKS: Record<Mark, string> = { fieldEnd: '\t', enclose: '', escape: '\\', lineStart: '', lineEnd: '\n' };
const MAX_MARK_BYTES = 255;

function formatOf({ marks, skipLines }: LoadDataStatement): TextFormat {
  const entries = Object.entries(DEFAULT_MARKS).map(([name, usual]) => {
    const given = marks[name as Mark];
    return [name, given === undefined ? Buffer.from(usual) : Buffer.from(given, 'hex')];
  });
  const infile: Record<Mark, Buffer> = Object.fromEntries(entries);
  if (infile.fieldEnd.length === 0 || infile.lineEnd.length === 0)
    refuse("TERMINATED BY '', for fields of fixed widths,");
  if (infile.enclose.length > 1 || infile.escape.length > 1) {
    throw invalid('ENCLOSED BY and ESCAPED BY each take one ASCII character, or none');
  }
  if (Object.values(infile).some(({ length }) => length > MAX_MARK_BYTES) || infile.fieldEnd.equals(infile.lineEnd)) {
    throw invalid(`Fields and lines must end in different texts, of at most ${MAX_MARK_BYTES} bytes`);
  }
  return TextFormat.create({ infile: { ...infile, skipLines: Math.min(skipLines, 2 ** 32 - 1) } });
}

/** A field that goes to a variable is named by its place, since one variable may stand for all that are not wanted. */
function mappingOf({ fields, derived: written, partitions }: LoadDataStatement, table: Table): ColumnMapping {
  const names = fields.map(({ name, isVariable }, at) => (isVariable ? `@${at + 1}` : name));
  // In Doris, any other name may stand for a field that SET reads.
  for (const { name, isVariable } of written.length > 0 ? [] : fields) if (!isVariable) writableColumn(table, name);
  const derived = structuredClone(written);
  for (let pending: object[] = [derived], node = pending.pop(); node; node = pending.pop()) {
    const part = node as Expression;
    if (part.kind === 'variable' && part.scope === 'user') {
      const name = names[fields.findLastIndex((field) => field.isVariable && field.name === part.name)];
      if (name) Object.assign(part, { kind: 'name', qualifier: [], name });
    }
    for (const child of Object.values(node)) if (typeof child === 'object' && child !== null) pending.push(child);
  }
  return { fields: names, derived, precedingFilter: null, where: null, partitions };
}

export async function loadData(statement: LoadDataStatement, given: StatementContext): Promise<StatementResult> {
  const { heldTexts, writer, committer } = given.services;
  const table = resolveTable(given, statement.table, 'LOAD');
  const { clientFile } = given.session;
  if (!clientFile) {
    const remedy = "send it unprepared, from a client that allows local files, as with mysql's --local-infile";
    throw new BulkheadError('NOT_SUPPORTED', `LOAD DATA LOCAL is not supported here; ${remedy}`);
  }
  if (statement.replaces && table.key?.model === 'AGGREGATE')
    refuse('LOAD DATA ... REPLACE into an AGGREGATE KEY table');
  const options = new Options(statement.properties);
  if (options.has('timeout')) refuse("The property 'timeout' of LOAD DATA (use SET insert_timeout)");
  const settings = readLoadSettings(options);
  options.refuseUnread('LOAD DATA');
  const context = { ...given, variables: given.variables.withHints(settings.hints) };

  const [mapping, expressions] = [mappingOf(statement, table), expressionContext(context)];
  const text = textFormatFor(table, { text: formatOf(statement) }, mapping, [], expressions);
  const store = { ...heldTexts.offerStream(clientFile(statement.file), context), text };
  const files = textFiles([{ key: '', version: '', sizeBytes: MAX_STREAM_LOAD_BYTES }], text);
  const source = textSource("the client's file", store, files, 'with origin and defect');
  const rows = { ...rowsOfFiles(table, source, mapping, new Map(), expressions), badRows: badRowPolicy(settings) };
  const written = await writer.writeRows(table, rows, context);
  const refusal = tooManyBadRows(written, settings.maxFilterRatio);
  if (refusal) throw refusal;
  await committer.commit([changeOf(table, 'LOAD', written)], context);
  const info = `Records: ${written.totalRows}  Deleted: 0  Skipped: ${written.badRows}  Warnings: 0`;
  return { kind: 'ok', affectedRows: written.totalRows - written.badRows, info };
}
