/** `npm run bench:isolation`: prints Markdown tables, and exits with 1 if a target is missed. */

import { writeFile } from 'node:fs/promises';
import { Argument, Command } from 'commander';
import { figure, hardware, markdownTable, progress, watchStolenTime } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import { drawChart } from './chart.ts';
import { HEAVY_QUERIES } from './data.ts';
import { batchCoresAlone, LATENCY_SCENARIOS, type Outcome, type Scenario } from './latency.ts';
import { prepareNeighbours } from './neighbours.ts';
import { Rig } from './rig.ts';
import { type Finding, SHARE_SCENARIOS } from './shares.ts';

const ALL = [...Object.keys(LATENCY_SCENARIOS), ...Object.keys(SHARE_SCENARIOS)];
const FULL = { samples: 5000, runs: 3, seconds: 30 };
const QUICK = { samples: 500, runs: 1, seconds: 8 };
const BASELINE_SAMPLES = 500;

const command = new Command('bench:isolation')
  .addArgument(new Argument('[scenarios...]', 'those to run').choices(ALL).default(ALL, 'all'))
  .option('--quick', `${QUICK.samples} samples, one run, ${QUICK.seconds} s for shares and caps`)
  .option('--samples <count>', 'short queries in each run', Number)
  .option('--chart <file>', 'write the latencies as an SVG chart')
  .parse();
const options = command.opts<{ quick?: boolean; samples?: number; chart?: string }>();
const method = options.quick ? QUICK : FULL;
const samples = options.samples ?? method.samples;
const named: string[] = command.processedArgs[0];
const chosen = new Set(named.flatMap((name) => [name, LATENCY_SCENARIOS[name]?.alone]));

const percent = (part: number): string => `${Math.round(100 * part)}%`;

interface Result extends Scenario, Outcome {
  name: string;
}

/** Each figure is the median over the runs, and a run goes through every scenario once. */
async function measureLatencies(rig: Rig): Promise<{ results: Result[]; batchAlone: number }> {
  const scenarios = Object.entries(LATENCY_SCENARIOS).filter(([name]) => chosen.has(name));
  const outcomes = scenarios.map((): Outcome[] => []);
  const batchAlone: number[] = [];
  const hasHeavyQueries = scenarios.some(([, { target }]) => target);
  for (let run = 1; run <= method.runs && scenarios.length > 0; run++) {
    if (hasHeavyQueries) batchAlone.push(await batchCoresAlone(rig, method.seconds / 4));
    for (const [index, [name, scenario]] of scenarios.entries()) {
      const stolen = watchStolenTime();
      const most = scenario.baseline ? BASELINE_SAMPLES : samples;
      const outcome = await scenario.run(rig, Math.min(samples, most));
      const latency = `p50 ${figure(outcome.p50Ms)} ms, p99 ${figure(outcome.p99Ms)} ms`;
      progress(`Run ${run}, ${name}: ${latency}, ${stolen()}, ${percent(outcome.retaken)} of samples retaken`);
      outcomes[index]?.push(outcome);
    }
  }
  const results = scenarios.map(([name, scenario], index) => {
    const middle = (field: keyof Outcome): number => median(outcomes[index]?.flatMap((run) => run[field] ?? []) ?? []);
    const latency = { p50Ms: middle('p50Ms'), p99Ms: middle('p99Ms'), p99OfAllMs: middle('p99OfAllMs') };
    return { name, ...scenario, ...latency, retaken: middle('retaken'), batchCores: middle('batchCores') };
  });
  return { results, batchAlone: median(batchAlone) };
}

function verdict(met: boolean | undefined): string {
  if (met === false) process.exitCode = 1;
  return met === undefined ? '' : met ? 'yes' : 'no';
}

function overAlone({ p99Ms, alone }: Result, results: readonly Result[]): number {
  return p99Ms / (results.find(({ name }) => name === alone)?.p99Ms ?? Number.NaN);
}

function latencyTable(results: readonly Result[], batchAlone: number): string {
  const rows = results.map((result) => {
    const { title, target, p50Ms, p99Ms, batchCores = Number.NaN } = result;
    const ratio = overAlone(result, results);
    const keeps = batchCores / batchAlone;
    return [
      title,
      figure(p50Ms),
      figure(p99Ms),
      figure(result.p99OfAllMs),
      ratio ? `${figure(ratio)}x` : '',
      keeps ? percent(keeps) : '',
      target ? `${target.ratio}x${target.batchKeeps ? `, ${100 * target.batchKeeps}%` : ''}` : '',
      verdict(target && ratio <= target.ratio && keeps >= (target.batchKeeps ?? 0)),
    ];
  });
  return markdownTable(
    ['Setting', 'p50 ms', 'p99 ms', 'p99 of every sample', 'p99 over alone', 'Batch keeps', 'Target', 'Met'],
    rows,
  );
}

const rig = await Rig.start();
try {
  await rig.loadServiceTable();
  await prepareNeighbours(rig, [], 1);
  rig.warmingQueries = [...new Set(HEAVY_QUERIES)];
  const stolen = watchStolenTime();
  const { results, batchAlone } = await measureLatencies(rig);
  const findings: Finding[] = [];
  for (const [name, run] of Object.entries(SHARE_SCENARIOS)) {
    if (chosen.has(name)) findings.push(await run(rig, method.seconds));
  }

  console.log(`${hardware()}, ${stolen()}. The short query takes ${figure(rig.shortQueryCpuMs)} ms of engine CPU.\n`);
  if (results.length > 0) {
    const retaken = percent(Math.max(...results.map((result) => result.retaken)));
    console.log(`Runs: ${method.runs}, of up to ${samples} samples. At most ${retaken} were taken again.`);
    if (batchAlone) console.log(`Alone, the batch uses ${figure(batchAlone)} cores.`);
    console.log(`\n${latencyTable(results, batchAlone)}\n`);
    if (options.chart) await writeFile(options.chart, drawChart(results));
  }
  const rows = findings.map(({ title, measured, target, met }) => [title, measured, target, verdict(met)]);
  if (rows.length > 0) console.log(markdownTable(['Setting', 'Measured', 'Target', 'Met'], rows));
} finally {
  await rig.stop();
}
