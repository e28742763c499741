import { Option, program } from 'commander';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { hardware } from '../support/report.ts';
import { manyPartitions } from './partitions.ts';
import { publishing } from './publish.ts';
import { upserts } from './upserts.ts';

const PARTS: Record<string, (cluster: TestCluster, scale: number, runs: number) => Promise<string>> = {
  upserts,
  partitions: manyPartitions,
  publish: publishing,
};

const options = program
  .description('Times the work of tables that change. Needs MariaDB.')
  .addOption(new Option('--only <parts...>', 'what to run').choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .option('--scale <factor>', 'multiplies the sizes of the tables', Number, 1)
  .option('--runs <count>', 'timed runs of each', Number, 3)
  .parse()
  .opts<{ only: string[]; scale: number; runs: number }>();

console.log(`Medians on ${hardware()}.`);
for (const [name, run] of Object.entries(PARTS)) {
  if (!options.only.includes(name)) continue;
  const cluster = await startCluster();
  try {
    await cluster.query('CREATE DATABASE bench; USE bench');
    console.log(`\n${await run(cluster, options.scale, options.runs)}`);
  } finally {
    await cluster.stop();
  }
}
