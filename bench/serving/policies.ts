/** What policies cost a lookup, by CPU time. docs/data-access.md gives the method. */
import { parseArgs } from 'node:util';
import { hardware, markdownTable } from '../support/report.ts';
import { startBulkhead } from './servers.ts';
import { sysbench } from './sysbench.ts';

const { values: options } = parseArgs({
  options: { scale: { type: 'string', default: '1' }, lookups: { type: 'string', default: '50000' } },
});
const ROWS = Math.round(10_000_000 * Number(options.scale));
const ROUNDS = 3;
const LOOKUP = { sql: 'SELECT label FROM items WHERE id = ?', keys: ROWS, connections: 32, isPrepared: true };

/** Every row passes, so that all of them send the same rows. */
const rowPolicy = (user: string, test = 'code > 0'): string =>
  `CREATE ROW POLICY own ON serving.items AS RESTRICTIVE TO ${user} USING (${test})`;

const READERS = [
  { name: 'No policy', user: 'plain', statements: [] },
  { name: 'A row policy', user: 'filtered', statements: [rowPolicy('filtered')] },
  {
    name: 'That, and `MASK_SHOW_LAST_4`',
    user: 'masked',
    statements: [
      rowPolicy('masked'),
      'CREATE DATA MASK POLICY own ON serving.items.label TO masked USING MASK_SHOW_LAST_4',
    ],
  },
  {
    name: 'A row policy that reads the time',
    user: 'timed',
    statements: [rowPolicy('timed', 'code < UNIX_TIMESTAMP()')],
  },
];

const server = await startBulkhead(ROWS);
const { cluster } = server;
const dropUsers = () => cluster.query(READERS.map(({ user }) => `DROP USER IF EXISTS ${user}`).join(';'));
try {
  await dropUsers();
  for (const { user, statements } of READERS) {
    await cluster.query(`CREATE USER ${user} IDENTIFIED BY '${server.password}'; GRANT SELECT_PRIV ON serving.* TO ${user};
      GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ${user}; ${statements.join(';')}`);
  }
  await cluster.query('SELECT MAX(label), SUM(id), SUM(code) FROM serving.items');
  const totals = READERS.map(() => [0, 0]);
  // The first round warms the servers up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [at, { user }] of READERS.entries()) {
      const count = Number(options.lookups) / (user === 'timed' ? 5 : 1);
      const { cpuMicros } = await sysbench(server, { ...LOOKUP, user, count }, 600);
      if (round > 0) totals[at] = cpuMicros.map((micros, place) => (totals[at]?.[place] ?? 0) + micros / ROUNDS);
    }
  }
  const rows = READERS.map(({ name }, at) => [name, ...(totals[at] ?? []).map((micros) => micros.toFixed(0))]);
  console.log(markdownTable(['The user has', 'FE, µs', 'BE, µs'], rows));
  console.log(`\n${ROWS} rows; ${hardware()}`);
} finally {
  await dropUsers();
  await server.stop();
}
