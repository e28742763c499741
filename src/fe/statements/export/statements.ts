import { invalid } from '../../../common/errors.ts';
import { withPlainNames } from '../../query/external/files-function.ts';
import { Options } from '../../query/external/options.ts';
import type { Query } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { readDestination } from '../../write/export/destination.ts';
import { Export, type ExportTotals } from '../../write/export/export.ts';
import { type StatementContext, type StatementFamily, writesRows } from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import { integerColumn, listing, typedColumn } from '../result.ts';
import { type ExportTableStatement, submitExport } from './export-table.ts';
import { type CancelExportStatement, cancelExport, type ShowExportStatement, showExport } from './show.ts';

type ExportStatement =
  | { kind: 'select into outfile'; query: Query; uri: string; properties: [string, string][] }
  | { kind: 'insert into files'; query: Query; properties: [string, string][] }
  | ExportTableStatement
  | ShowExportStatement
  | CancelExportStatement;

const OUTFILE_COLUMNS = [...['FileNumber', 'TotalRows', 'FileSize'].map(integerColumn), typedColumn('URL')];

async function exportQuery(
  query: Query,
  uri: string,
  options: Options,
  context: StatementContext,
): Promise<ExportTotals> {
  const destination = readDestination(uri, options, context);
  options.refuseUnread('An export in this format');
  const bound = await bindQuery(query, bindContext(context));
  const run = new Export(context.services, destination, context);
  await run.check();
  return run.publish(await run.write(bound));
}

export const exportStatements: StatementFamily<ExportStatement> = {
  'select into outfile': {
    async run({ query, uri, properties }, context) {
      const { files, rows, bytes, url } = await exportQuery(query, uri, new Options(properties), context);
      return listing(OUTFILE_COLUMNS, [[files, rows, bytes, url]]);
    },
    describe: async () => OUTFILE_COLUMNS,
  },
  'insert into files': writesRows(async ({ query, properties }, context) => {
    const options = new Options(withPlainNames(properties));
    const uri = options.text('path');
    if (!uri || !options.has('format')) throw invalid("INSERT INTO FILES() needs the properties 'path' and 'format'");
    const { files, rows, bytes, url } = await exportQuery(query, uri, options, context);
    return { kind: 'ok', affectedRows: rows, info: `Files: ${files}  Bytes: ${bytes}  URL: ${url}` };
  }),
  // The job sees only what has been committed.
  'export table': { run: submitExport, standsAlone: true },
  'show export': showExport,
  'cancel export': cancelExport,
};
