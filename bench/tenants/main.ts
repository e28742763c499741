/** `npm run bench:tenants`: prints a Markdown table, and exits with 1 if a target is missed. */
import { Argument, Command } from 'commander';
import { hardware, markdownTable, progress } from '../support/report.ts';
import { churn } from './churn.ts';
import { kill } from './kill.ts';
import { memory } from './memory.ts';
import { type Finding, Rig } from './rig.ts';
import { spill } from './spill.ts';

const SCENARIOS = { churn, memory, spill, kill };
const ALL = Object.keys(SCENARIOS);

const command = new Command('bench:tenants')
  .addArgument(new Argument('[scenarios...]', 'those to run').choices(ALL).default(ALL, 'all'))
  .parse();
const chosen: (keyof typeof SCENARIOS)[] = command.processedArgs[0];

const rig = await Rig.start();
try {
  await rig.loadTables();
  const findings: Finding[] = [];
  for (const name of chosen) {
    progress(`Running ${name}`);
    findings.push(...(await SCENARIOS[name](rig)));
  }
  const verdict = (met?: boolean): string => (met === undefined ? '' : met ? 'yes' : 'no');
  const rows = findings.map(({ title, measured, target = '', met }) => [title, measured, target, verdict(met)]);
  console.log(`${hardware()}\n\n${markdownTable(['What', 'Measured', 'Target', 'Met'], rows)}`);
  if (findings.some(({ met }) => met === false)) process.exitCode = 1;
} finally {
  await rig.cluster.stop();
}
