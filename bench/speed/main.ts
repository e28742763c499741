import { Option, program } from 'commander';
import { hardware } from '../support/report.ts';
import { tpchQueries } from '../tpch/queries.ts';
import { tpchTables } from '../tpch/tables.ts';
import { openArena, RIVALS, type Rival } from './contenders.ts';
import { holdoutSuite } from './holdout.ts';
import { measureAll, timingTable } from './measure.ts';
import type { Suite } from './suite.ts';

import { webSuite } from './web.ts';

interface Options {
  suite: string[];
  against: Rival[];
  rows: number;
  scale: number;
  runs: number;
  only: RegExp;
  keep: boolean;
}

const SUITES: Record<string, (options: Options) => Suite> = {
  web: ({ rows }) => webSuite(rows),
  holdout: ({ rows }) => holdoutSuite(rows / 2),
  tpch: ({ scale }) => ({
    name: 'tpch',
    title: `TPC-H-style joins, scale ${scale}`,
    tables: tpchTables(scale),
    queries: tpchQueries(scale),
  }),
};

const choice = (flags: string, help: string, choices: string[]): Option =>
  new Option(flags, help).choices(choices).default(choices);

const options = program
  .description('Times warm queries through the MySQL port beside DuckDB, and checks the answers.')
  .addOption(choice('--suite <names...>', 'what to run', Object.keys(SUITES)))
  .addOption(choice('--against <names...>', 'what to compare with', Object.keys(RIVALS)))
  .option('--rows <count>', 'of web analytics; the holdout has half as many', Number, 20_000_000)
  .option('--scale <factor>', 'of the TPC-H-style tables', Number, 1)
  .option('--runs <count>', 'timed runs of each query', Number, 3)
  .option('--only <pattern>', 'queries whose names match', (pattern) => new RegExp(pattern), /./)
  .option('--keep', 'keep the loaded tables for the next run with --keep', false)
  .parse()
  .opts<Options>();

console.log(`Medians of ${options.runs} warm runs on ${hardware()}.`);
for (const [name, makeSuite] of Object.entries(SUITES)) {
  if (!options.suite.includes(name)) continue;
  const suite = makeSuite(options);
  const arena = await openArena(suite, options.keep);
  try {
    const queries = suite.queries.filter((query) => options.only.test(query.name));
    const timings = await measureAll(arena, queries, options.against, options.runs);
    console.log(`\n### ${suite.title}\n\n${timingTable(timings, options.against)}`);
  } finally {
    await arena.close();
  }
}
