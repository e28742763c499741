/** Each kind of failure, with the error number and SQLSTATE that a MySQL client sees. */
export const ERROR_CODES = {
  ACCESS_DENIED: [1045, '28000'],
  AMBIGUOUS_COLUMN: [1052, '23000'],
  ARGUMENT_COUNT: [1582, '42000'],
  BAD_ACCOUNT: [1396, 'HY000'],
  BAD_DATA: [1105, 'HY000'],
  BAD_PACKET: [1835, 'HY000'],
  BAD_VALUE: [1366, 'HY000'],
  BAD_VARIABLE_VALUE: [1231, '42000'],
  CANCELLED: [1317, '70100'],
  COLUMN_COUNT_MISMATCH: [1222, '21000'],
  CONFLICT: [1213, '40001'],
  CRASHED: [1815, 'HY000'],
  COLUMN_DENIED: [1143, '42000'],
  DATABASE_DENIED: [1044, '42000'],
  DATABASE_EXISTS: [1007, 'HY000'],
  DUPLICATE_ALIAS: [1066, '42000'],
  DUPLICATE_COLUMN: [1060, '42S21'],
  DUPLICATE_PARTITION: [1517, 'HY000'],
  INTERNAL: [1815, 'HY000'],
  INVALID: [1105, 'HY000'],
  INVALID_GROUPING: [1055, '42000'],
  LIMIT_EXCEEDED: [1105, 'HY000'],
  LOGIN_THROTTLED: [1129, 'HY000'],
  MEMORY_LIMIT: [1041, 'HY000'],
  MISPLACED_AGGREGATE: [1111, 'HY000'],
  NOT_SUPPORTED: [1235, '42000'],
  NO_SUCH_GRANT: [1141, '42000'],
  NO_DATABASE: [1046, '3D000'],
  OPERAND_COLUMNS: [1241, '21000'],
  OUT_OF_RANGE: [1690, '22003'],
  PACKET_TOO_LARGE: [1153, '08S01'],
  PRIVILEGE_DENIED: [1227, '42000'],
  QUEUE_FULL: [1226, '42000'],
  QUEUE_TIMEOUT: [1205, 'HY000'],
  READ_ONLY: [1792, '25006'],
  STORAGE: [1105, 'HY000'],
  SYNTAX: [1064, '42000'],
  TABLE_DENIED: [1142, '42000'],
  TABLE_EXISTS: [1050, '42S01'],
  TIMEOUT: [3024, 'HY000'],
  TLS_REQUIRED: [3159, 'HY000'],
  TOO_MANY_CONNECTIONS: [1040, '08004'],
  TOO_MANY_USER_CONNECTIONS: [1203, '42000'],
  UNAVAILABLE: [1105, 'HY000'],
  UNKNOWN_COLUMN: [1054, '42S22'],
  UNKNOWN_COMMAND: [1047, '08S01'],
  UNKNOWN_CONNECTION: [1094, 'HY000'],
  UNKNOWN_DATABASE: [1049, '42000'],
  UNKNOWN_FUNCTION: [1305, '42000'],
  UNKNOWN_PARTITION: [1735, 'HY000'],
  UNKNOWN_SAVEPOINT: [1305, '42000'],
  UNKNOWN_STATEMENT: [1243, 'HY000'],
  UNKNOWN_SYSTEM_TABLE: [1109, '42S02'],
  UNKNOWN_TABLE: [1146, '42S02'],
  UNKNOWN_VARIABLE: [1193, 'HY000'],
  WRONG_OBJECT: [1347, 'HY000'],
} as const satisfies Record<string, readonly [number, string]>;

export type ErrorCode = keyof typeof ERROR_CODES;

/** A failure whose message is written for the user. It ends one statement or request, never a process. */
export class BulkheadError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'BulkheadError';
    this.code = code;
  }
}

/** For a request that is wrong in a way that has no code of its own. */
export function invalid(message: string): BulkheadError {
  return new BulkheadError('INVALID', message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Anything that is not already a BulkheadError is a bug of ours. */
export function toBulkheadError(error: unknown): BulkheadError {
  return error instanceof BulkheadError ? error : new BulkheadError('INTERNAL', messageOf(error), { cause: error });
}
