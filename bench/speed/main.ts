import { writeFile } from 'node:fs/promises';
import { Option, program } from 'commander';
import { type BarPair, drawBars } from '../support/chart.ts';
import { hardware } from '../support/report.ts';
import { tpchQueries } from '../tpch/queries.ts';
import { tpchTables } from '../tpch/tables.ts';
import { analystSuite } from './analyst.ts';
import { bandwidthTable } from './bandwidth.ts';
import { type Arena, openArena, RIVALS, type Rival } from './contenders.ts';
import { decisionSuite } from './decision.ts';
import { functionsSuite } from './functions/suite.ts';
import { growthTable } from './growth.ts';
import { holdoutSuite } from './holdout.ts';
import { CHART_HEADING, measureAll, speedupBars, timingTable } from './measure.ts';
import { replacedTable } from './replaced.ts';
import { SPILL_SUITE, spillTable } from './spill.ts';
import type { Suite } from './suite.ts';
import { FILTERED_SUM, webSuite } from './web.ts';

interface Options {
  suite: string[];
  against: Rival[];
  rows: number;
  scale: string[];
  runs: number;
  only: RegExp;
  keep: boolean;
  chart?: string;
}

const bars: BarPair[] = [];

function report(title: string, table: string): void {
  console.log(`\n### ${title}\n\n${table}`);
}

async function withArena(suite: Suite, { keep }: Options, use: (arena: Arena) => Promise<string>): Promise<string> {
  const arena = await openArena(suite, keep);
  return use(arena).finally(() => arena.close());
}

async function compare(subject: string, suite: Suite, options: Options): Promise<void> {
  // Polars takes a list of tables in FROM for a cross product.
  const rivals = options.against.filter((rival) => rival !== 'polars' || !['tpch', 'decision'].includes(suite.name));
  const queries = suite.queries.filter((query) => options.only.test(query.name));
  const table = await withArena(suite, options, async (arena) => {
    const timings = await measureAll(arena, queries, rivals, options.runs);
    bars.push(...speedupBars(subject, timings));
    return timingTable(timings, rivals);
  });
  report(suite.title, table);
}

function tpchSuite(scale: number): Suite {
  return {
    name: 'tpch',
    title: `TPC-H-style joins, scale ${scale}`,
    tables: tpchTables(scale),
    queries: tpchQueries(scale),
  };
}

const SUITES: Record<string, (options: Options) => Promise<void>> = {
  web: (options) => compare('Scans', webSuite(options.rows), options),
  holdout: (options) => compare('Untuned', holdoutSuite(options.rows / 2), options),
  analyst: (options) => compare('Everyday analysis', analystSuite(options.rows / 4), options),
  functions: (options) => compare('Functions', functionsSuite(options.rows / 10), options),
  async tpch(options) {
    for (const scale of options.scale.map(Number)) {
      await compare(`Joins, scale ${scale}`, tpchSuite(scale), options);
    }
  },
  async decision(options) {
    for (const scale of options.scale.map(Number)) {
      await compare(`Decision support, scale ${scale}`, decisionSuite(scale), options);
    }
  },
  async bandwidth(options) {
    const measure = ({ bulkhead }: Arena): Promise<string> => bandwidthTable(bulkhead, FILTERED_SUM);
    report('Memory bandwidth', await withArena(webSuite(options.rows), options, measure));
  },
  async replaced(options) {
    const suite = webSuite(options.rows);
    const queries = suite.queries.filter((query) => options.only.test(query.name));
    const table = await withArena(suite, options, (arena) => replacedTable(arena, queries, options.runs));
    report(`${suite.title}, a tenth of them replaced`, table);
  },
  async spill(options) {
    report(SPILL_SUITE.title, await withArena(SPILL_SUITE, options, (arena) => spillTable(arena, options.runs)));
  },
  growth: async ({ runs }) => report('Growth', await growthTable(runs)),
};

const choice = (flags: string, help: string, choices: string[], chosen = choices): Option =>
  new Option(flags, help).choices(choices).default(chosen);

const options = program
  .description('Times warm queries through the MySQL port beside DuckDB, and checks the answers.')
  .addOption(choice('--suite <names...>', 'what to run', Object.keys(SUITES)))
  .addOption(choice('--against <names...>', 'what to compare with', Object.keys(RIVALS), ['memory', 'parquet']))
  .option(
    '--rows <count>',
    'of web analytics; the holdout has half as many, the analyst suite a quarter, and the functions suite a tenth',
    Number,
    20_000_000,
  )
  .option('--scale <factors...>', 'of the tpch and decision suites', ['1'])
  .option('--runs <count>', 'timed runs of each query', Number, 3)
  .option('--only <pattern>', 'queries whose names match', (pattern) => new RegExp(pattern), /./)
  .option('--keep', 'keep the loaded tables for the next run with --keep', false)
  .option('--chart <file>', 'write the comparisons with DuckDB as an SVG chart')
  .parse()
  .opts<Options>();

console.log(`Medians of ${options.runs} warm runs on ${hardware()}.`);
for (const [name, run] of Object.entries(SUITES)) {
  if (options.suite.includes(name)) await run(options);
}
if (options.chart)
  await writeFile(options.chart, drawBars(CHART_HEADING, bars, Math.max(...bars.map(({ light }) => light))));
