/** `npm run bench:cache`: prints a Markdown table, and exits with 1 if a target is missed. It needs Ceph installed. */
import { Argument, Command } from 'commander';
import { hardware, markdownTable, progress } from '../support/report.ts';
import { cold } from './cold.ts';
import { cacheFaults, storeFaults } from './faults.ts';
import { hotSet } from './hot-set.ts';
import { lake } from './lake.ts';
import { restart } from './restart.ts';
import { type Finding, type Scenario, STORE_DELAY_MS } from './rig.ts';
import { service } from './service.ts';
import { warmUp } from './warm-up.ts';

const SCENARIOS: Record<string, Scenario> = {
  cold,
  service,
  'warm-up': warmUp,
  'hot-set': hotSet,
  'store-faults': storeFaults,
  'cache-faults': cacheFaults,
  restart,
  lake,
};
const ALL = Object.keys(SCENARIOS);

const command = new Command('bench:cache')
  .addArgument(new Argument('[scenarios...]', 'those to run').choices(ALL).default(ALL, 'all'))
  .option('--quick', 'less data and fewer runs', false)
  .parse();

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const findings: Finding[] = [];
for (const name of command.processedArgs[0] as string[]) {
  progress(`Running ${name}`);
  findings.push(...(await (SCENARIOS[name] as Scenario)(command.opts())));
}
const rows = findings.map(({ what, measured, target = '', met }) => [
  what,
  measured,
  met === false ? `${target}, missed` : target,
]);
console.log(`${hardware()}; S3 behind a proxy that adds ${STORE_DELAY_MS} ms.\n`);
console.log(markdownTable(['Scenario', 'Measured', 'Target'], rows));
if (findings.some(({ met }) => met === false)) process.exitCode = 1;
