/** What the query history costs a lookup, by CPU time. docs/query-history.md gives the method. */
import { strictEqual } from 'node:assert';
import { parseArgs } from 'node:util';
import { waitFor } from '../../test/support/wait.ts';
import { hardware, markdownTable } from '../support/report.ts';
import { startBulkhead } from './servers.ts';
import { cpuMicrosOf, sysbench } from './sysbench.ts';

const { values: options } = parseArgs({
  options: { scale: { type: 'string', default: '1' }, batch: { type: 'string', default: '15000' } },
});
const ROWS = Math.round(10_000_000 * Number(options.scale));
/** The default is just under the size at which a batch is written unasked. */
const BATCH = Number(options.batch);
/** Compaction merges this many files, and the result is then large. */
const BATCHES = 16;
const WARM_UP_BATCHES = 2;
const LOOKUP = { sql: 'SELECT label FROM items WHERE id = ?', keys: ROWS, connections: 32, isPrepared: true };

const server = await startBulkhead(ROWS, ['--query-history-interval', '3600']);
const { cluster, connection, pids } = server;
const metric = (name: string): Promise<number> => cluster.frontend.metric(`bulkhead_fe_${name}_total`);
const steps = { Lookup: [0, 0], 'Writing its record': [0, 0], 'Merging its record': [0, 0] };

async function charge(step: keyof typeof steps | undefined, work: () => Promise<unknown>): Promise<void> {
  const before = pids.map(cpuMicrosOf);
  await work();
  if (step) steps[step] = pids.map((pid, at) => (steps[step][at] ?? 0) + cpuMicrosOf(pid) - (before[at] ?? 0));
}

try {
  await connection.query('SET GLOBAL disable_auto_compaction = true');
  await connection.query('SELECT MAX(label), SUM(id) FROM items');
  for (let batch = 0; batch < BATCHES; batch++) {
    const isWarm = batch >= WARM_UP_BATCHES;
    await charge(isWarm ? 'Lookup' : undefined, () => sysbench(server, { ...LOOKUP, count: BATCH }, 600));
    await charge(isWarm ? 'Writing its record' : undefined, () => connection.query('CALL flush_audit_log()'));
  }
  strictEqual(await metric('history_lost'), 0);
  await charge('Merging its record', async () => {
    await connection.query('SET GLOBAL disable_auto_compaction = false');
    // A scrape costs more than a look at the sessions, of which the merge has one.
    const isMerging = async () =>
      (await cluster.query('SHOW PROCESSLIST')).some(({ Info }) => /^ADMIN COMPACT/.test(Info));
    await waitFor('the merge', isMerging);
    await waitFor('its end', async () => !(await isMerging()));
  });
  const perLookup = Object.entries(steps).map(([step, micros]): [string, number[]] => {
    const batches = step === 'Merging its record' ? BATCHES : BATCHES - WARM_UP_BATCHES;
    return [step, micros.map((total) => total / batches / BATCH)];
  });
  const sum = (micros: number[] = []): number => micros.reduce((total, part) => total + part, 0);
  const rows = perLookup.map(([step, micros]) => [
    step,
    ...micros.map((part) => part.toFixed(1)),
    `${((100 * sum(micros)) / sum(perLookup[0]?.[1])).toFixed(1)}%`,
  ]);
  console.log(markdownTable(['Step', 'FE, µs', 'BE, µs', 'Of a lookup'], rows));
  console.log(`\n${ROWS} rows; batches of ${BATCH}; ${hardware()}`);
} finally {
  await connection.query('SET GLOBAL disable_auto_compaction = false');
  await server.stop();
}
