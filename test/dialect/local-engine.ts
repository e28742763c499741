/** Runs queries on the kernels within the test's process, with no FE or BE. Tables are written into the plan as values. */
import { addon } from '../../src/common/addon.ts';
import { writeNodes } from '../../src/fe/planner/nodes/write.ts';
import { plan } from '../../src/fe/planner/plan.ts';
import { bottomUp, mapSubqueries } from '../../src/fe/planner/relations.ts';
import { mapParts } from '../../src/fe/planner/shared-tables.ts';
import { evaluateConstants } from '../../src/fe/query/constants.ts';
import { shownToClient } from '../../src/fe/sql/binder/shown.ts';
import { outputColumns } from '../../src/fe/sql/tree.ts';
import { formatValue } from '../../src/fe/sql/typing/literals.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import { openPlainEngine, valueOfCell } from '../oracle/plain-engine.ts';

const LIMITS = { timeMs: 100_000, memoryBytes: 2 ** 31, values: 2 ** 24, stringBytes: 2 ** 29 };

export async function openLocalEngine() {
  const plain = await openPlainEngine();
  const stored = new Map();
  const withValues = (relation) =>
    bottomUp(relation, (node) => {
      if (node.kind !== 'scan') return mapSubqueries(node, ({ query }) => withValues(query));
      const rows = stored.get(node.source.name).map((row) => node.positions.map((position) => row[position]));
      return { kind: 'values', columns: node.columns, rows };
    });
  return {
    tables: plain.tables,
    bind: plain.bind,
    close: plain.close,
    /** `rows` is DuckDB SQL. */
    async createTable(name, columns, rows) {
      await plain.createTable(name, columns, rows);
      const types = plain.tables.get(name).source.columns.map(({ type }) => type);
      const literals = (row) => types.map((type, i) => ({ kind: 'literal', type, value: valueOfCell(row[i], type) }));
      stored.set(name, (await plain.connection.runAndReadAll(`FROM ${name}`)).getRows().map(literals));
    },
    /** Rows of text as a MySQL client would show them. */
    async rows(sql, overrides?) {
      const bound = shownToClient(await plain.bind(sql, overrides));
      const evaluate = (constants) => evaluateConstants(constants, new AbortController().signal);
      const { root } = await plan(
        { ...bound, root: mapParts(bound.root, withValues) },
        { minDividedRows: 0 },
        evaluate,
      );
      const resultTypes = outputColumns(root).map(({ type }) => type);
      const rows = await addon().runLocally(
        { ...Fragment.create(), nodes: writeNodes(root).nodes, resultTypes },
        LIMITS,
      );
      const text = (value, i) => (Buffer.isBuffer(value) ? String(value) : formatValue(value, resultTypes[i]));
      return rows.map((row) => row.map((value, i) => (value === null ? null : text(value, i))));
    },
  };
}
