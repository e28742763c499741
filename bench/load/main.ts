import { Option, program } from 'commander';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { CrashRounds } from '../../test/support/crash-rounds.ts';
import { hardware, markdownTable } from '../support/report.ts';
import { type BulkOptions, bulkLoad, LAYOUTS } from './bulk.ts';
import { compaction } from './compaction.ts';
import { exportSpeed } from './export.ts';
import { kafkaLoad } from './kafka.ts';
import { largeResult } from './large-result.ts';
import { loopCosts } from './loops.ts';
import { SHAPES } from './shapes.ts';
import { smallWrites } from './small-writes.ts';
import { INSERTS, LOADS, type RateOptions, rates, SERVERS } from './streams/rates.ts';
import { wear } from './streams/wear.ts';

interface Options extends BulkOptions, RateOptions {
  minutes: number;
  only: string[];
  rows: number;
  loads: number;
  rounds: number;
  seed: number;
}

async function crashes(cluster: TestCluster, { rounds, seed }: Options): Promise<string> {
  await cluster.addBackend();
  const crashRounds = new CrashRounds(cluster, seed);
  await crashRounds.run(rounds);
  const { counts } = crashRounds;
  return `${markdownTable(['kills', ...Object.keys(counts)], [[rounds, ...Object.values(counts)]])}\n\nNo row was lost or doubled.`;
}

const PARTS: Record<string, (cluster: TestCluster, options: Options) => Promise<string>> = {
  csv: (cluster, options) => bulkLoad(cluster, 'csv', options),
  json: (cluster, options) => bulkLoad(cluster, 'json', options),
  parquet: (cluster, options) => bulkLoad(cluster, 'parquet', options),
  export: exportSpeed,
  small: (cluster, { scale }) => smallWrites(cluster, scale),
  inserts: (cluster, options) => rates(cluster, INSERTS, options),
  'stream-loads': (cluster, options) => rates(cluster, LOADS, options),
  wear: (cluster, { minutes }) => wear(cluster, minutes),
  kafka: (cluster, { scale }) => kafkaLoad(cluster, scale),
  result: (cluster, { rows, runs }) => largeResult(cluster, rows, runs),
  loops: (cluster, { rows, runs }) => loopCosts(cluster, rows / 5, runs),
  compaction: (cluster, { loads }) => compaction(cluster, loads),
  crashes,
};

const someOf = (flags: string, description: string, choices: string[]): Option =>
  new Option(flags, description).choices(choices).default(choices);

const options = program
  .description(
    'Times loads, exports, a large result and a compacted table, and kills servers during writes. Needs curl, MariaDB, sysbench and radosgw.',
  )
  .addOption(someOf('--only <parts...>', 'what to run', Object.keys(PARTS)))
  .addOption(
    someOf(
      '--shapes <names...>',
      'the tables of the bulk loads',
      SHAPES.map(({ name }) => name),
    ),
  )
  .addOption(someOf('--layouts <names...>', 'how those are arranged', Object.keys(LAYOUTS)))
  .option('--scale <factor>', 'multiplies the rows of the bulk loads, and the number of small writes', Number, 1)
  .addOption(someOf('--servers <names...>', 'what takes the INSERTs and Stream Loads', SERVERS))
  .option('--writes <pattern>', 'times only those of them whose name matches', '')
  .option('--minutes <count>', 'how long the table is worn; from 20, with the usual periods', Number, 1.8)
  .option('--rows <count>', 'rows of the result', Number, 10_000_000)
  .option('--runs <count>', 'timed runs of each', Number, 3)
  .option('--loads <count>', 'small loads before compaction', Number, 5000)
  .option('--rounds <count>', 'times that a server is killed', Number, 200)
  .option('--seed <number>', 'chooses which server, and when', Number, 1)
  .parse()
  .opts<Options>();

console.log(`Medians on ${hardware()}.`);
for (const [name, run] of Object.entries(PARTS)) {
  if (!options.only.includes(name)) continue;
  const cluster = await startCluster();
  try {
    await cluster.query('CREATE DATABASE bench; USE bench');
    console.log(`\n${await run(cluster, options)}`);
  } finally {
    await cluster.stop();
  }
}
