/** Paths into `events.props`, and the same questions of real columns that hold those values. */
import { analystTables } from '../analyst-tables.ts';
import type { BenchTable } from '../suite.ts';

const EXTRACTED = `props ->> '$.net.kind' AS kind, (props ->> '$.net.kbps')::INT AS kbps, (props ->> '$.build')::INT AS build`;

const KIND = "{v['net']['kind']|(v ->> '$.net.kind')}";
const KBPS = "{v['net']['kbps']|(v ->> '$.net.kbps')}";

export const PATHS = {
  tables(rows: number): BenchTable[] {
    const events = analystTables(rows).find(({ name }) => name === 'events') as BenchTable;
    return [
      {
        name: 'documents',
        definition: '(v VARIANT, kind VARCHAR(8), kbps INT, build INT)',
        rows: `SELECT props AS v, ${EXTRACTED} FROM (${events.rows})`,
      },
    ];
  },
  queries: {
    'paths: filter': `SELECT COUNT(*) FROM documents WHERE ${KIND} = '5g' AND CAST(${KBPS} AS INT) > 20000`,
    'paths: filter, real columns': "SELECT COUNT(*) FROM documents WHERE kind = '5g' AND kbps > 20000",
    'paths: filter with no cast': `SELECT COUNT(*) FROM documents WHERE ${KIND} = '5g' AND ${KBPS}{|::INT} > 20000`,
    'paths: group': `SELECT ${KIND}, CAST(v ->> '$.build' AS INT), SUM(CAST(${KBPS} AS INT)) FROM documents GROUP BY 1, 2 ORDER BY 1, 2`,
    'paths: group, real columns': 'SELECT kind, build, SUM(kbps) FROM documents GROUP BY 1, 2 ORDER BY 1, 2',
  },
};
