// Joins the grammar files into one parser. A file named `*.statement.peggy` starts with a rule for a family of statements.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import peggy from 'peggy';

// Families are tried in the order of their files' names.
const files = readdirSync('src/fe', { recursive: true })
  .filter((path) => path.endsWith('.peggy'))
  .sort((left, right) => (basename(left) < basename(right) ? -1 : 1))
  .map((path) => ({ source: path, text: readFileSync(`src/fe/${path}`, 'utf8') }));
const families = files
  .filter((file) => file.source.endsWith('.statement.peggy'))
  .map((file) => /^[A-Z]\w*/m.exec(file.text)[0]);
const allowedStartRules = [
  'Script',
  'WholeQuery',
  'WholeExpressions',
  'WholeColumnType',
  'WholeLoadColumns',
  'WholeRoutineLoadClauses',
  'WholeValuesRows',
];
const sources = [...files, { source: 'families', text: `Statement = ${families.join(' / ')}` }];

try {
  const parser = peggy.generate(sources, { output: 'source', format: 'es', allowedStartRules });
  mkdirSync('src/generated', { recursive: true });
  writeFileSync('src/generated/parser.ts', `// @ts-nocheck\n${parser}`);
} catch (error) {
  console.error(error.format?.(sources) ?? error);
  process.exit(1);
}
