/** `npm run bench:neighbours`: a service's lookups beside each noisy neighbour. Exits with 1 if a target is missed. */
import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, Command } from 'commander';
import { waitFor } from '../../test/support/wait.ts';
import { figure, hardware, markdownTable, progress, watchStolenTime } from '../support/report.ts';
import { percentile } from '../support/statistics.ts';
import { CREATE_SEED, createEvents } from './data.ts';
import { ACCOUNT_ROWS, LOOKUPS_PER_SECOND, lookUp, timeLookups } from './lookups.ts';
import { NEIGHBOURS, type Neighbour, prepareNeighbours } from './neighbours.ts';
import { Rig } from './rig.ts';

/** The service's exclusive cores and weight, the neighbour's weight, and the most that p99 may grow by. */
const SETTINGS = {
  equal: { title: 'Equal weights', cores: 0, weights: [10, 10], ratio: 1.5 },
  weights: { title: 'Weights 100 against 1', cores: 0, weights: [100, 1], ratio: 1.5 },
  exclusive: { title: 'Exclusive core', cores: 1, weights: [10, 10], ratio: 1.25 },
};
type Setting = keyof typeof SETTINGS;
const ALL_SETTINGS = Object.keys(SETTINGS) as Setting[];
/** A p99 this close to that alone meets the target too. */
const SLACK_MS = 0.5;
const LEAST_KEPT = 0.7;
const WARMING_LOOKUPS = 15_000;
/** A new neighbour makes V8 compile the code that both use again, which a long-lived server has done. */
const REWARMING_LOOKUPS = 2500;

const ALL = Object.keys(NEIGHBOURS);
const command = new Command('bench:neighbours')
  .addArgument(new Argument('[neighbours...]', 'those to run').choices(ALL).default(ALL, 'all'))
  .option('--seconds <count>', 'for each neighbour and setting', Number, 3)
  .option('--scale <factor>', "of the neighbours' tables and files", Number, 1)
  .option('--samples <file>', 'write every latency as JSON')
  .parse();
const options = command.opts<{ seconds: number; scale: number; samples?: string }>();
const chosen: string[] = command.processedArgs[0];

interface Run {
  latencies: number[];
  /** The neighbour's speed, over that without the service. */
  keeps?: number;
}

async function apply(rig: Rig, setting: Setting): Promise<void> {
  const { cores, weights } = SETTINGS[setting];
  await rig.run([
    `ALTER RESOURCE GROUP service WITH ('exclusive_cpu_cores' = '${cores}', 'cpu_weight' = '${weights[0]}')`,
    `ALTER RESOURCE GROUP batch WITH ('cpu_weight' = '${weights[1]}')`,
  ]);
}

/** In statements a second for a flood, and otherwise in cores of the BE. `during` gives the service's own statements. */
async function speedOf(rig: Rig, { isFlood }: Neighbour, during: () => Promise<number>): Promise<number> {
  const done = (): Promise<number> =>
    isFlood
      ? rig.cluster.frontend.metric('bulkhead_fe_statements_total')
      : rig.backend.metric('bulkhead_be_workload_cpu_seconds_total', { workload_group: 'batch' });
  const before = await done();
  const startMs = performance.now();
  const lookups = await during();
  return ((await done()) - before - (isFlood ? lookups : 0)) / ((performance.now() - startMs) / 1000);
}

async function beside(rig: Rig, neighbour: Neighbour): Promise<Map<Setting, Run>> {
  const runs = new Map<Setting, Run>();
  await apply(rig, 'equal');
  const stop = await neighbour.start(rig, 'batch');
  try {
    await lookUp(rig, 'service', REWARMING_LOOKUPS, 0);
    const alone = await speedOf(rig, neighbour, () => sleep(600 * options.seconds, 0));
    progress(`${neighbour.title}: alone, ${figure(alone)} ${neighbour.isFlood ? 'statements a second' : 'cores'}`);
    // Groups of equal weight share the cores equally, so only the event loops owe them prompt service.
    for (const setting of ALL_SETTINGS.filter((each) => each !== 'equal' || neighbour.isFlood)) {
      await apply(rig, setting);
      await timeLookups(rig, 'service', 0.2);
      let latencies: number[] = [];
      const speed = await speedOf(rig, neighbour, async () => {
        // Scraping the metrics is a long step of its own.
        await sleep(20);
        latencies = await timeLookups(rig, 'service', options.seconds);
        return latencies.length;
      });
      runs.set(setting, { latencies, keeps: speed / alone });
      progress(`  ${SETTINGS[setting].title}: ${describe(latencies)}; it keeps ${percent(speed / alone)}`);
    }
  } finally {
    await stop();
  }
  await waitFor('the work to end', async () => !(await rig.backend.metric('bulkhead_be_running_fragments')));
  await rig.run(['TRUNCATE TABLE sink']);
  return runs;
}

const percent = (part: number): string => `${Math.round(100 * part)}%`;

function describe(latencies: number[]): string {
  const at = (fraction: number): string => figure(percentile(latencies, fraction));
  return `p50 ${at(0.5)}, p90 ${at(0.9)}, p99 ${at(0.99)}, slowest ${at(1)} ms`;
}

const p99Of = (latencies: number[]): number => percentile(latencies, 0.99);

/** Against the quieter of the runs alone, since noise there would flatter every ratio. */
function cell(setting: Setting, run: Run | undefined, alone: number[][]): string {
  if (!run) return '';
  const [p99, base] = [p99Of(run.latencies), Math.min(...alone.map(p99Of))];
  const keeps = run.keeps ?? 1;
  const isMet = (p99 <= base * SETTINGS[setting].ratio || p99 <= base + SLACK_MS) && keeps >= LEAST_KEPT;
  if (!isMet) process.exitCode = 1;
  return `${figure(p99)} ms, ${figure(p99 / base)}x (${percent(keeps)})${isMet ? '' : ', missed'}`;
}

const rig = await Rig.start(['lending']);
try {
  await rig.run(['USE bench', ...CREATE_SEED, ...createEvents('accounts', ACCOUNT_ROWS)]);
  await prepareNeighbours(rig, chosen, options.scale);
  await rig.run([
    'CREATE RESOURCE GROUP service',
    'CREATE RESOURCE GROUP batch',
    'SET GLOBAL disable_auto_compaction = false',
  ]);
  await lookUp(rig, 'service', WARMING_LOOKUPS, 0);

  const stolen = watchStolenTime();
  const alone: Record<Setting, number[][]> = { equal: [], weights: [], exclusive: [] };
  const measureAlone = async (): Promise<void> => {
    for (const setting of ALL_SETTINGS) {
      await apply(rig, setting);
      await timeLookups(rig, 'service', 0.2);
      const latencies = await timeLookups(rig, 'service', options.seconds);
      alone[setting].push(latencies);
      progress(`Alone, ${SETTINGS[setting].title}: ${describe(latencies)}`);
    }
  };
  await measureAlone();
  const results = new Map<string, Map<Setting, Run>>();
  for (const name of chosen) results.set(name, await beside(rig, NEIGHBOURS[name] as Neighbour));
  await measureAlone();

  const samples = `${Math.ceil(options.seconds * LOOKUPS_PER_SECOND)} lookups for each figure, none left out`;
  console.log(`${hardware()}, ${stolen()}. ${samples}.\n`);
  const rows = [...results].map(([name, runs]) => [
    NEIGHBOURS[name]?.title ?? name,
    ...ALL_SETTINGS.map((setting) => cell(setting, runs.get(setting), alone[setting])),
  ]);
  const header = ["p99, over alone (the neighbour's speed)", ...ALL_SETTINGS.map((setting) => SETTINGS[setting].title)];
  const first = [
    'Alone, before and after',
    ...ALL_SETTINGS.map((setting) => `${alone[setting].map(p99Of).map(figure).join(' and ')} ms`),
  ];
  console.log(markdownTable(header, [first, ...rows]));
  if (options.samples) {
    const byName = [...results].map(([name, runs]) => [name, Object.fromEntries(runs)]);
    await writeFile(options.samples, JSON.stringify({ alone, ...Object.fromEntries(byName) }));
  }
} finally {
  await rig.stop();
}
