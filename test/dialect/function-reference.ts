import { GENERATORS } from '../../src/fe/sql/functions/generators.ts';
import { FUNCTION_GROUPS } from '../../src/fe/sql/functions/registry.ts';

const INTRODUCTION = `# Functions

<!-- Generated from src/fe/sql/functions by test/dialect/functions.test.ts. -->

A function that is not listed here is an error. [SQL](sql.md) covers operators, types and casts.

Arguments are converted to the kinds shown. \`number\` keeps an exact number exact, \`date\` is a DATE or a DATETIME,
\`moment\` is one of those or a TIME, and \`bytes\` is a string's UTF-8. Unless its entry says otherwise, a function gives
NULL for a NULL argument, and an aggregate skips NULLs. Aggregates take \`DISTINCT\` and \`OVER\`.
Text that is not JSON gives NULL in the JSON functions.
`;

function row({ names, parameterText, summary }) {
  const [name, ...aliases] = names.map((each) => each.toUpperCase());
  const cells = [`\`${name}(${parameterText})\``, aliases.map((alias) => `\`${alias}\``).join(', '), summary];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
}

export function functionReference() {
  const sections = Object.entries({ ...FUNCTION_GROUPS, 'Functions that give rows': GENERATORS }).map(
    ([heading, group]) => `## ${heading}\n\n| Function | Also | Result |\n|---|---|---|\n${group.map(row).join('')}`,
  );
  return [INTRODUCTION, ...sections].join('\n');
}
