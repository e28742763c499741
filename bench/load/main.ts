import { Option, program } from 'commander';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { CrashRounds } from '../../test/support/crash-rounds.ts';
import { hardware, markdownTable } from '../support/report.ts';
import { compaction } from './compaction.ts';
import { csvLoad } from './csv.ts';
import { largeResult } from './large-result.ts';

interface Options {
  only: string[];
  rows: number;
  runs: number;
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
  csv: (cluster, { rows, runs }) => csvLoad(cluster, rows, runs),
  result: (cluster, { rows, runs }) => largeResult(cluster, rows, runs),
  compaction: (cluster, { loads }) => compaction(cluster, loads),
  crashes,
};

const options = program
  .description(
    'Times loads, a large result and a compacted table, and kills servers during writes. Needs curl and MariaDB.',
  )
  .addOption(new Option('--only <parts...>', 'what to run').choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .option('--rows <count>', 'rows of the CSV file and of the result', Number, 10_000_000)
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
