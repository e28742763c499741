/** `npm run bench:cluster` measures all three; name some after `--` to measure only those. */
import { hardware } from '../support/report.ts';
import { measureChurn } from './churn.ts';
import { measurePlacement } from './placement.ts';
import { measureScaling } from './scaling.ts';

const MEASURES = new Map([
  ['placement', measurePlacement],
  ['scaling', measureScaling],
  ['churn', measureChurn],
]);

const names = process.argv.length > 2 ? process.argv.slice(2) : MEASURES.keys();
console.log(hardware());
for (const name of names) {
  const measure = MEASURES.get(name);
  if (!measure) throw new Error(`Unknown benchmark '${name}'; choose from ${[...MEASURES.keys()].join(', ')}`);
  console.log(`\n${await measure()}`);
}
