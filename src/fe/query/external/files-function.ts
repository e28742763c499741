import { invalid } from '../../../common/errors.ts';
import { isSketch, type Type } from '../../../common/types.ts';
import type { TextFormat_Field as TextField, TextFormat } from '../../../generated/table.ts';
import { parseColumnType } from '../../sql/parse.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { resolveType } from '../../sql/typing/column-type.ts';
import { hasDate } from '../../sql/typing/kinds.ts';
import { zonePeriods } from '../../sql/typing/zone-periods.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Dispatcher } from '../run-plan.ts';
import { formatOfPath, placeInRow, readFileFormat } from './file-format.ts';
import { locate, readStoreAccess, type StoreKind, storeKindOf } from './location.ts';
import { Options } from './options.ts';
import { parquetSource } from './parquet-source.ts';
import { textFiles, textSource } from './text-source.ts';

/** `name:type;name:type` */
function parseSchema(schema: string): { name: string; type: Type }[] {
  return schema
    .split(';')
    .filter((entry) => entry.trim() !== '')
    .map((entry) => {
      const [name = '', written] = entry.split(/:(.*)/s);
      if (!written) throw invalid(`'csv_schema' must look like "id:int;name:string", not '${entry}'`);
      const type = resolveType(parseColumnType(written));
      if (isSketch(type)) throw invalid(`'csv_schema' cannot have a ${type.kind}; read the field as a string`);
      return { name: name.trim(), type };
    });
}

/** A header may leave a name out or repeat one. */
function distinctNames(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((given, index) => {
    let name = given || `c${index + 1}`;
    while (taken.has(name.toLowerCase())) name = `${name}_${index + 1}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

/** StarRocks's FILES() puts `csv.` before the options of that format. */
export const withPlainNames = (properties: [string, string][]): [string, string][] =>
  properties.map(([name, value]) => [name.replace(/^csv\./i, ''), value]);

/** The files that `S3(...)`, `HDFS(...)` or `FILES(...)` names, as they are now. */
export async function resolveFiles(
  dispatcher: Dispatcher,
  kind: StoreKind | 'files',
  properties: [string, string][],
  execution: Execution,
): Promise<TableSource> {
  const options = new Options(kind === 'files' ? withPlainNames(properties) : properties);
  const uriName = kind === 'files' ? 'path' : 'uri';
  const uri = options.text(uriName);
  if (!uri) throw invalid(`${kind.toUpperCase()}() needs the property '${uriName}'`);
  const access = readStoreAccess(options, kind === 'files' ? storeKindOf(uri) : kind);
  const { store, root, key: pattern } = locate(uri, access, execution);
  const { text: format, jsonPaths = [] } = readFileFormat(options, formatOfPath(uri));
  const schema = parseSchema((format && options.text('csv_schema')) ?? '');
  options.refuseUnread(`${kind.toUpperCase()}() with this format`);
  const files = {
    name: `${root}/${pattern}`,
    store: { ...store, text: undefined },
    patterns: [pattern],
  };
  if (!format) return parquetSource(dispatcher, files, execution);

  const withFields = (names: string[]): TextFormat => ({
    ...format,
    json: format.json && {
      ...format.json,
      sampledTypes: schema.length === 0,
      sampledKeys: schema.length + jsonPaths.length === 0,
    },
    fields: distinctNames(names).map((name, index): TextField => {
      const key = names[index];
      const isRenamed = format.json && schema.length === 0 && name !== key;
      return { name, ...placeInRow(jsonPaths[index] ?? (isRenamed ? [{ key }] : undefined)) };
    }),
  });
  const pathNames = jsonPaths.map((path) => path.findLast((step) => step.key)?.key ?? '');
  const stated = withFields(schema.length > 0 ? schema.map(({ name }) => name) : pathNames);
  const { columns, objects } = await dispatcher.inspect({ ...files, store: { ...store, text: stated } }, execution);
  const text = stated.fields.length > 0 ? stated : withFields(columns.map(({ name }) => name));
  const csv = text.csv && { ...text.csv, matchHeader: true };
  const types = (schema.length > 0 ? schema : columns).map(({ type }) => type as Type);
  const timeZone = schema.some(({ type }) => hasDate(type)) ? zonePeriods(execution.variables.get('time_zone')) : [];
  return textSource(
    files.name,
    { ...store, text: { ...text, csv, timeZone } },
    textFiles(objects, text),
    'plain',
    types,
  );
}
