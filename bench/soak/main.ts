/** `npm run soak`: mixed work under faults, then a verdict. It exits with 1 if that is bad. It needs Ceph and PostgreSQL. */
import { Command } from 'commander';
import { z } from 'zod';
import { loadEvents } from '../cluster/events.ts';
import { hardware, markdownTable } from '../support/report.ts';
import { Actor, type Run, Troupe } from './actor.ts';
import { changeSomething, createTenant, TENANTS } from './changes.ts';
import { ChangingTables } from './changing-tables.ts';
import { FAULTS, inflictFault } from './faults.ts';
import { Footprints, type Trend } from './footprint.ts';
import { Journal } from './journal.ts';
import { BATCH_SIZES, CREATE_LEDGER, Ledger, selectSummaries } from './ledger.ts';
import { deleteRows, loadBatch } from './loads.ts';
import { EVENT_QUERIES, EVENT_ROWS, queryEvents, queryLedger, UNCACHED } from './queries.ts';
import { type Rig, withRig } from './rig.ts';

/** In a shorter run, caches and heaps are still filling. */
const MINUTES_TO_JUDGE_FLATNESS = 10;
/** The average pause of each actor between its steps. Together they keep about half a core busy. */
const PAUSE_MS = { load: 1200, delete: 2500, query: 600, change: 2000, changing: 1500, fault: 8000, sample: 2000 };

const options = new Command('soak')
  .option('--minutes <N>', 'how long to run', '20')
  .option('--seed <N>', 'decides what each client does', '1')
  .parse()
  .opts();
const { minutes, seed } = z.object({ minutes: z.coerce.number().positive(), seed: z.coerce.number() }).parse(options);

async function createTables({ cluster }: Rig): Promise<void> {
  const numbers = Array.from({ length: Math.max(...BATCH_SIZES) }, (_, n) => `(${n})`);
  await cluster.query(`${CREATE_LEDGER}; CREATE TABLE bench.numbers (n INT); INSERT INTO bench.numbers VALUES ${numbers};
    SET GLOBAL catalog_trash_expire_second = 0; SET GLOBAL label_keep_max_second = 180;
    ${TENANTS.flatMap(createTenant).join(';')}`);
}

async function soak(rig: Rig): Promise<{ journal: Journal; trends: Trend[] }> {
  const queries = await loadEvents(rig.cluster, EVENT_ROWS, EVENT_QUERIES);
  await createTables(rig);
  const changing = new ChangingTables();
  await changing.create(rig.cluster);
  const journal = new Journal();
  const ledger = new Ledger();
  const footprints = new Footprints(rig.survivors);
  const run: Run = { rig, journal, signal: AbortSignal.timeout(Math.round(minutes * 60_000)) };
  const troupe = new Troupe(run, seed);
  const act = troupe.act.bind(troupe);
  await Promise.all([
    ...[1, 2].map(() => act(PAUSE_MS.load, (actor) => loadBatch(actor, ledger))),
    act(PAUSE_MS.delete, (actor) => deleteRows(actor, ledger)),
    ...TENANTS.map((user) => act(PAUSE_MS.query, (actor) => queryEvents(actor, queries), user)),
    act(PAUSE_MS.query, (actor) => queryLedger(actor, ledger), TENANTS[0]),
    act(PAUSE_MS.change, changeSomething),
    ...changing.roles.map(([pauses, step]) => act(pauses * PAUSE_MS.changing, step)),
    act(PAUSE_MS.fault, (actor, serial) => inflictFault(FAULTS, actor, serial)),
    act(PAUSE_MS.sample, () => footprints.sample()),
  ]);
  // Past the caches, so that a file which clean-up should have kept is missed.
  const auditor = new Actor(run, seed);
  await auditor.insist('Last count', async (client) => {
    await client.rows('ADMIN CLEAN TRASH');
    await changing.checkAll(auditor, client);
    return ledger.check(journal, () => client.rows(selectSummaries(UNCACHED)));
  });
  journal.noteErrorsLogged(rig.cluster);
  return { journal, trends: footprints.trends() };
}

const { journal, trends } = await withRig(soak);
const judgesFlatness = minutes >= MINUTES_TO_JUDGE_FLATNESS;
const complaints = [
  ...[...journal.problems].flatMap(([problem, count]) => (count > 0 ? [`${count} ${problem}`] : [])),
  ...trends.flatMap(({ what, flat }) => (judgesFlatness && !flat ? [`${what} grew`] : [])),
];
const work = [...journal.counts].map(([kind, { done, failed }]) => [kind, done, failed]).sort();
const flatness = (flat: boolean): string => (judgesFlatness ? (flat ? 'yes' : 'no') : 'too short to tell');
const footprints = trends.map(({ what, quarters, flat }) => [what, ...quarters.map(Math.round), flatness(flat)]);
console.log(
  [
    `${hardware()}; ${minutes} minutes, seed ${seed}.`,
    markdownTable(['Work or fault', 'Done', 'Failed'], work),
    markdownTable(['Median in each quarter', '1st', '2nd', '3rd', '4th', 'Flat'], footprints),
    markdownTable(['Problem', 'Count'], [...journal.problems]),
    complaints.length > 0 ? `Failed: ${complaints.join(', ')}.` : 'Passed.',
  ].join('\n\n'),
);
process.exitCode = complaints.length > 0 ? 1 : 0;
