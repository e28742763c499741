/** Where and how an export writes, from the properties of any of its statements. */
import { isUtf8 } from 'node:buffer';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_EXPORTED_FILE_BYTES, MIN_EXPORTED_FILE_BYTES } from '../../../common/limits.ts';
import type { ExportTarget, FileSink } from '../../../generated/export.ts';
import { CSV_HEADER_LINES, isOrdinaryCsv, readCsvMarks } from '../../query/external/file-format.ts';
import { locate, type Requester, readStoreAccess, storeKindOf } from '../../query/external/location.ts';
import type { Options } from '../../query/external/options.ts';
import { oneOf, size } from '../../state/session/variable-kinds.ts';

type Layout = Pick<
  FileSink,
  'format' | 'compression' | 'columnSeparator' | 'lineDelimiter' | 'enclose' | 'escape' | 'withBom'
>;

export interface Destination {
  /** It holds secrets. */
  target: Omit<ExportTarget, 'id'>;
  /** Such as s3://bucket. */
  root: string;
  layout: Layout & Pick<FileSink, 'extension' | 'maxFileBytes'>;
  /** The first has the columns' names, and the second their types. */
  headerLines: number;
  /** The columns whose values name folders. */
  partitionBy: string[];
  /** One BE writes all the rows, to one file in each folder. */
  isSingle: boolean;
}

/** A file is uploaded once it is whole, while the next is being written. */
const DEFAULT_FILE_BYTES = 128 * 1024 * 1024;
const NO_BYTES = Buffer.alloc(0);
const NO_CSV = {
  columnSeparator: NO_BYTES,
  lineDelimiter: NO_BYTES,
  enclose: NO_BYTES,
  escape: NO_BYTES,
  withBom: false,
};
const COMPRESSIONS = { plain: 'NONE', uncompressed: 'NONE', gz: 'GZIP', gzip: 'GZIP', zstd: 'ZSTD' } as const;
const EXTENSIONS = { NONE: '', GZIP: '.gz', ZSTD: '.zst' };

function readCsv(options: Options, headerLines: number): Omit<Layout, 'format' | 'compression'> {
  const statesQuote = options.has('enclose');
  const marks = readCsvMarks(options);
  const mistyped = [marks.columnSeparator, marks.lineDelimiter].find((mark) => /^(x[0-9a-f]{2})+$/i.test(`${mark}`));
  if (mistyped) throw invalid(`The separator '${mistyped}' has lost its backslash; write it twice, as in '\\\\x01'`);
  // A load refuses the quotes of such a file until it is told what they mean, so they cannot be taken for text.
  if (isOrdinaryCsv(marks.columnSeparator, headerLines) && marks.enclose.length === 0) {
    if (statesQuote) throw invalid("'enclose' cannot be empty in a file with a header, commas or semicolons");
    marks.enclose = Buffer.from('"');
  }
  if (marks.escape.length > 0 && marks.enclose.length === 0) throw invalid("'escape' works only inside 'enclose'");
  const bytes = [marks.columnSeparator, marks.lineDelimiter, marks.enclose, Buffer.from('\\N')].flatMap((mark) => [
    ...new Set(mark),
  ]);
  if (new Set(bytes).size < bytes.length) {
    throw invalid('The separators, the quote and the \\N of NULL must have no character in common');
  }
  const isAscii = [...marks.enclose, ...marks.escape].every((byte) => byte < 0x80);
  if (!isAscii || !isUtf8(marks.columnSeparator) || !isUtf8(marks.lineDelimiter) || `${marks.enclose}` === ' ') {
    throw invalid('The separators must be UTF-8, and the quote and the escape ASCII characters other than a space');
  }
  return { ...marks, withBom: options.flag('with_bom') };
}

function readLayout(options: Options): [layout: Layout, headerLines: number] {
  const name = (options.text('format') ?? 'csv').toLowerCase();
  if (name === 'parquet') {
    options.value('compress_type', oneOf('zstd'), 'compression');
    return [{ format: 'PARQUET', compression: 'NONE', ...NO_CSV }, 0];
  }
  const codecs = oneOf(...(Object.keys(COMPRESSIONS) as [keyof typeof COMPRESSIONS]));
  const compression = COMPRESSIONS[options.value('compress_type', codecs, 'compression')];
  if (name === 'json') return [{ format: 'JSON', compression, ...NO_CSV }, 0];
  if (!Object.hasOwn(CSV_HEADER_LINES, name)) {
    const known = [...Object.keys(CSV_HEADER_LINES), 'json', 'parquet'].join(', ');
    throw new BulkheadError('NOT_SUPPORTED', `The format '${name}' is not supported. Use one of ${known}`);
  }
  const headerLines = name === 'csv' ? Number(options.flag('include_header')) : (CSV_HEADER_LINES[name] as number);
  return [{ format: 'CSV', compression, ...readCsv(options, headerLines) }, headerLines];
}

function readNamePart(options: Options, name: string): string | undefined {
  const text = options.text(name);
  if (text === undefined || (/^[\w.-]{1,100}$/.test(text) && !/^\.+$/.test(text))) return text;
  throw invalid(`'${name}' must be up to 100 letters, digits, points, dashes and underscores`);
}

function readMaxFileBytes(options: Options, isSingle: boolean): number {
  const names = ['max_file_size', 'target_max_file_size'] as const;
  if (isSingle && names.some((name) => options.has(name)))
    throw invalid("Give either 'single' or a greatest size for the files");
  if (isSingle) return MAX_EXPORTED_FILE_BYTES;
  const bytes = options.value(names[0], size(DEFAULT_FILE_BYTES), names[1]);
  if (bytes >= MIN_EXPORTED_FILE_BYTES && bytes <= MAX_EXPORTED_FILE_BYTES) return bytes;
  const range = `${MIN_EXPORTED_FILE_BYTES / 2 ** 10} KB to ${MAX_EXPORTED_FILE_BYTES / 2 ** 30} GB`;
  throw invalid(`The greatest size of a file must be from ${range}, such as '100MB'`);
}

/** Also checks that the requester may reach it. Properties that are not about the files are left unread. */
export function readDestination(uri: string, options: Options, requester: Requester): Destination {
  if (!/^(s3a?|https?|(s?web)?hdfs):\/\//i.test(uri)) {
    throw invalid("An export goes to s3://bucket/prefix or hdfs://host:port/prefix, and never to a server's own disk");
  }
  const { store, root, key } = locate(uri, readStoreAccess(options, storeKindOf(uri)), requester);
  if (/[*?[\]{}\\\p{Cc}]/u.test(key) || !/^[^/]/.test(key) || key.includes('//')) {
    throw invalid('The location of an export cannot have wildcards, backslashes, control characters or empty parts');
  }
  const [layout, headerLines] = readLayout(options);
  const partitionBy = (options.text('partition_by')?.split(',') ?? []).map((name) => name.trim());
  const prefix = partitionBy.length > 0 ? key.replace(/\/?$/, '/') : key;
  const isSingle = options.flag('single');
  const suffix = readNamePart(options, 'file_suffix')?.replace(/^\./, '');
  const extension = `.${suffix ?? layout.format.toLowerCase() + EXTENSIONS[layout.compression]}`;
  const markerName = readNamePart(options, 'success_file_name');
  const marker = markerName ? prefix + markerName : '';
  return {
    target: { store: { ...store, text: undefined }, prefix, marker, replaces: options.flag('delete_existing_files') },
    root,
    layout: { ...layout, extension, maxFileBytes: readMaxFileBytes(options, isSingle) },
    headerLines,
    partitionBy,
    isSingle,
  };
}
