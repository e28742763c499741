import { BulkheadError, ERROR_CODES, type ErrorCode } from './errors.ts';

const CODES: Readonly<Record<string, ErrorCode>> = {
  'Out of Range': 'OUT_OF_RANGE',
  Decimal: 'OUT_OF_RANGE',
  Conversion: 'BAD_VALUE',
  'Invalid Input': 'INVALID',
  'Not implemented': 'NOT_SUPPORTED',
  'Out of Memory': 'MEMORY_LIMIT',
  INTERRUPT: 'CANCELLED',
  IO: 'STORAGE',
};

const OVERFLOW =
  /out of range|overflow|too large|Failed to cast decimal value|Could not cast value \S+ to DECIMAL|to type DECIMAL.* failed/i;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  INT8: 'TINYINT',
  INT16: 'SMALLINT',
  INT32: 'INT',
  INT64: 'BIGINT',
  INT128: 'LARGEINT',
  HUGEINT: 'LARGEINT',
};

/**
 * Turns DuckDB's error for generated SQL into one for the user, who has never seen that SQL.
 * The SQL can raise an error of its own with `error('OUT_OF_RANGE: text')`, under any code.
 */
export function fromDuckdbError(message: string): BulkheadError {
  const [, kind = '', detail = message] = /([A-Z][A-Za-z ]*?) Error: (.*)/.exec(message) ?? [];
  const [, ownCode = '', ownText = ''] = /^([A-Z_]+): (.*)/.exec(detail) ?? [];
  if (kind === 'Invalid Input' && Object.hasOwn(ERROR_CODES, ownCode)) {
    return new BulkheadError(ownCode as ErrorCode, ownText);
  }
  if (detail.startsWith('More than one row returned by a subquery')) {
    return new BulkheadError('INVALID', 'Subquery returns more than 1 row');
  }
  if (detail.startsWith('Max expression depth')) {
    return new BulkheadError('LIMIT_EXCEEDED', 'The query is nested too deeply');
  }
  const text = detail
    .replace(/ when casting from source column .*|\.? You might want to add .*/, '')
    .replace(/\b(INT\d+|HUGEINT)\b/g, (name) => TYPE_NAMES[name] ?? name);
  const code = CODES[kind];
  if (code === undefined) return new BulkheadError('INTERNAL', `The query could not be run: ${text}`);
  return new BulkheadError(
    (code === 'BAD_VALUE' || code === 'INVALID') && OVERFLOW.test(text) ? 'OUT_OF_RANGE' : code,
    text,
  );
}
