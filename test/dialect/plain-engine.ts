/** Runs bound queries on ordinary DuckDB tables, with no FE or BE. */
import { DuckDBInstance } from '@duckdb/node-api';
import { DUCKDB_SQL_SETTINGS } from '../../src/common/duckdb-settings.ts';
import { BulkheadError } from '../../src/common/errors.ts';
import { duckdbTypeName } from '../../src/common/types.ts';
import { bindQuery } from '../../src/fe/sql/binder/bind.ts';
import { toDuckdbSql } from '../../src/fe/sql/duckdb/generate.ts';
import { parseColumnType, parseQuery } from '../../src/fe/sql/parse.ts';
import { resolveType } from '../../src/fe/sql/typing/column-type.ts';
import { formatValue, NULL, stringLiteral } from '../../src/fe/sql/typing/literals.ts';

/** `columns` reads like `id INT; amount DECIMAL(10,2)`. */
export function sourceOf(name, columns) {
  const described = columns.split(';').map((column, i) => {
    const [columnName, ...type] = column.trim().split(' ');
    return { name: columnName, fieldId: i + 1, type: resolveType(parseColumnType(type.join(' '))), nullable: true };
  });
  return { name, columns: described, files: [] };
}

export function contextOver(tables, overrides = {}) {
  return {
    database: 'test',
    user: 'ann@127.0.0.1',
    currentUser: 'ann@%',
    connectionId: 7,
    nowMs: Date.UTC(2024, 2, 10, 23, 30, 45, 678),
    timeZone: '+00:00',
    parameters: [],
    variable: (scope, name) => (scope === 'user' ? NULL : stringLiteral(`${scope} ${name}`)),
    async table(database, name) {
      if (!tables.has(name)) throw new BulkheadError('UNKNOWN_TABLE', `Table '${database}.${name}' doesn't exist`);
      return tables.get(name);
    },
    async tableFunction(name) {
      throw new BulkheadError('UNKNOWN_FUNCTION', `No table function ${name}`);
    },
    ...overrides,
  };
}

export function plainSql(bound, bounds) {
  const source = ({ source, positions }) =>
    `(SELECT ${positions.map((position) => `f${position}`).join(', ') || 1} FROM ${source.name})`;
  return toDuckdbSql(bound.root, { source, bounds });
}

function cellText(cell, type) {
  if (cell === null) return null;
  if (typeof cell === 'string' || ['FLOAT', 'DOUBLE'].includes(type.kind)) return formatValue(cell, type);
  if (type.kind === 'BINARY') return Buffer.from(cell.bytes).toString();
  return formatValue(BigInt(cell.days ?? cell.micros ?? cell.value ?? cell), type);
}

export async function openPlainEngine() {
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    threads: '1',
  });
  const connection = await instance.connect();
  for (const [name, value] of Object.entries(DUCKDB_SQL_SETTINGS)) await connection.run(`SET ${name} = '${value}'`);
  const tables = new Map();
  const bind = (sql, overrides) => bindQuery(parseQuery(sql), contextOver(tables, overrides));
  return {
    tables,
    connection,
    bind,
    /** `rows` is DuckDB SQL. */
    async createTable(name, columns, rows) {
      const source = sourceOf(name, columns);
      tables.set(name, { kind: 'stored', source });
      const definitions = source.columns.map((column, i) => `f${i} ${duckdbTypeName(column.type)}`);
      await connection.run(`CREATE OR REPLACE TABLE ${name} (${definitions.join(', ')})`);
      if (rows) await connection.run(`INSERT INTO ${name} ${rows}`);
    },
    /** Rows of text as a MySQL client would show them. Fails unless DuckDB gives exactly the bound types. */
    async rows(sql, overrides, bounds) {
      const bound = await bind(sql, overrides);
      const result = await connection.runAndReadAll(plainSql(bound, bounds));
      const [actual, expected] = [
        result.columnTypes().join(),
        bound.outputs.map(({ type }) => duckdbTypeName(type)).join(),
      ];
      if (actual !== expected) throw new Error(`DuckDB gave ${actual} in place of ${expected}`);
      return result.getRows().map((row) => row.map((cell, i) => cellText(cell, bound.outputs[i].type)));
    },
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
