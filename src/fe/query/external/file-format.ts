import { BulkheadError, invalid } from '../../../common/errors.ts';
import {
  type TextFormat_Compression as Compression,
  type TextFormat_Csv as Csv,
  type TextFormat_Step as Step,
  TextFormat,
} from '../../../generated/table.ts';
import { oneOf } from '../../state/session/variable-kinds.ts';
import type { Options } from './options.ts';

export interface FileFormat {
  /** Absent for Parquet. It has no fields yet. */
  text?: TextFormat;
  jsonPaths?: Step[][];
}

export const CSV_HEADER_LINES: Record<string, number> = { csv: 0, csv_with_names: 1, csv_with_names_and_types: 2 };
/** Doris's names, and StarRocks's. */
const COMPRESSIONS: Record<string, Compression> = {
  plain: 'ANY',
  gz: 'ANY',
  gzip: 'ANY',
  deflate: 'DEFLATE',
  zstd: 'DENSE',
  bz2: 'DENSE',
  bzip2: 'DENSE',
  lz4: 'LZ4',
  lz4frame: 'LZ4',
  lz4_frame: 'LZ4',
  lz4block: 'LZ4',
  lz4_block: 'LZ4',
  snappy: 'SNAPPY',
  snappyblock: 'SNAPPY',
  snappy_block: 'SNAPPY',
};
const ESCAPES: Record<string, string> = { '\\t': '\t', '\\n': '\n', '\\r': '\r', '\\\\': '\\' };
const JSON_STEP = /\.?\[(\d{1,9})\]|\.?\[['"]([^'"]*)['"]\]|\."([^"]*)"|\.([^.["]+)/gy;

/** `\x0102` is hexadecimal, and `\t` is a tab, since a header cannot hold either character. */
function separator(name: string, text: string): Buffer {
  const bytes = /^(\\x([0-9a-f]{2})+)+$/i.test(text)
    ? Buffer.from(text.replace(/\\x/gi, ''), 'hex')
    : Buffer.from(text.replace(/\\[tnr\\]/g, (escaped) => ESCAPES[escaped] as string));
  if (bytes.length === 0) throw invalid(`'${name}' cannot be empty; write a blank as \\x20`);
  return bytes;
}

/** The second spelling is StarRocks's, as it is for `skip_lines`. */
function lineDelimiter(options: Options): Buffer {
  return separator('line_delimiter', options.text('line_delimiter', 'row_delimiter') ?? '\n');
}

function singleByte(options: Options, name: string): Buffer {
  const text = options.text(name);
  const bytes = text ? separator(name, text) : Buffer.alloc(0);
  if (bytes.length > 1) throw invalid(`'${name}' must be one ASCII character`);
  return bytes;
}

export function readCsvMarks(options: Options): Pick<Csv, 'columnSeparator' | 'lineDelimiter' | 'enclose' | 'escape'> {
  return {
    columnSeparator: separator('column_separator', options.text('column_separator') ?? '\t'),
    lineDelimiter: lineDelimiter(options),
    enclose: singleByte(options, 'enclose'),
    escape: singleByte(options, 'escape'),
  };
}

/** Spreadsheets and people quote and pad fields. Doris's connectors, which send tabs and no header, never do. */
export const isOrdinaryCsv = (columnSeparator: Buffer, headerLines: number): boolean =>
  headerLines > 0 || /^[,;]$/.test(`${columnSeparator}`);

function csvFormat(options: Options, headerLines: number, compression: Compression): FileFormat {
  const explainsQuotes = options.has('enclose') || options.has('trim_double_quotes');
  const given = readCsvMarks(options);
  const isOrdinary = isOrdinaryCsv(given.columnSeparator, headerLines);
  const csv = {
    ...given,
    refuseQuotes: isOrdinary && !explainsQuotes,
    trimSpace: isOrdinary && !options.has('trim_space') ? undefined : options.flag('trim_space'),
    trimDoubleQuotes: options.flag('trim_double_quotes'),
    skipLines: options.count('skip_lines', 'skip_header'),
    headerLines,
  };
  const marks = [csv.columnSeparator, csv.lineDelimiter, csv.enclose];
  if (new Set(marks.map(String)).size < marks.length) throw invalid('The separators and the quote must all differ');
  if (csv.escape.length > 0 && csv.enclose.length === 0) throw invalid("'escape' works only inside 'enclose'");
  return { text: TextFormat.create({ csv, compression }) };
}

function parseJsonPath(path: string): Step[] {
  const rest = path.trim().replace(/^\$(\.$)?/, '');
  const matches = [...rest.matchAll(JSON_STEP)];
  if (!path.trim().startsWith('$') || matches.map(([text]) => text).join('') !== rest || /\.\*/.test(rest)) {
    throw invalid(`'${path}' is not a JSON path such as $.items[0].name`);
  }
  return matches.map(([, index, ...keys]) =>
    index ? { index: Number(index) } : { key: keys.find((key) => key !== undefined) },
  );
}

function parseJsonPaths(text: string): Step[][] {
  let list: unknown;
  try {
    list = JSON.parse(text);
  } catch {}
  if (!Array.isArray(list) || list.length === 0 || !list.every((path) => typeof path === 'string')) {
    throw invalid('\'jsonpaths\' must be a JSON array of paths, such as ["$.id", "$.user.name"]');
  }
  const paths = list.map(parseJsonPath);
  if (paths.some(([first]) => first?.index !== undefined))
    throw invalid("Each of 'jsonpaths' must be $ or start with a key");
  return paths;
}

function jsonFormat(options: Options, compression: Compression): FileFormat {
  // Arrays are always opened, numbers always keep their digits, and keys are always matched one by one.
  const [stripsArray] = ['strip_outer_array', 'num_as_string', 'fuzzy_parse'].map((name) => options.flag(name));
  const byLine = options.flag('read_json_by_line') && !stripsArray;
  if (lineDelimiter(options).toString().trim() !== '') {
    throw invalid("JSON takes no 'line_delimiter' but a line break");
  }
  if (options.flag('trim_space')) throw invalid("'trim_space' is only for CSV");
  const paths = options.text('jsonpaths');
  const json = { byLine, root: parseJsonPath(options.text('json_root') || '$') };
  return { text: TextFormat.create({ json, compression }), jsonPaths: paths ? parseJsonPaths(paths) : undefined };
}

/** The part of a field that says where it is in a JSON row. With no path, its name does. */
export function placeInRow(path: Step[] | undefined): { path: Step[]; wholeRow: boolean } {
  return { path: path ?? [], wholeRow: path?.length === 0 };
}

export function formatOfPath(path: string): string | undefined {
  const extension = /\.(parquet|json|jsonl|ndjson|orc)(\.(gz|deflate|zstd?|bz2|lz4|snappy))?$/i
    .exec(path)?.[1]
    ?.toLowerCase();
  return extension?.includes('json') ? 'json' : extension;
}

export function readFileFormat(options: Options, defaultName = 'csv'): FileFormat {
  const name = (options.text('format') ?? defaultName).toLowerCase();
  if (name === 'parquet') return {};
  const codec = options.value('compress_type', oneOf(...(Object.keys(COMPRESSIONS) as [string])), 'compression');
  const compression = COMPRESSIONS[codec] as Compression;
  if (name === 'json') return jsonFormat(options, compression);
  if (Object.hasOwn(CSV_HEADER_LINES, name)) return csvFormat(options, CSV_HEADER_LINES[name] as number, compression);
  const known = [...Object.keys(CSV_HEADER_LINES), 'json', 'parquet'].join(', ');
  throw new BulkheadError('NOT_SUPPORTED', `The format '${name}' is not supported. Use one of ${known}`);
}
