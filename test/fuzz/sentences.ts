/** Random statements drawn from the grammar files, so that a new statement is fuzzed as soon as it can be parsed. */
import { readdirSync, readFileSync } from 'node:fs';
import peggy from 'peggy';
import type { Random } from '../query/differential/random.ts';

const FOLDER = 'src/fe';
// Past this many rules, optional parts are left out and expressions are single values.
const DEEP = 22;

const grammars = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.peggy'))
  .map((file) => ({
    file,
    rules: peggy.parser.parse(readFileSync(`${FOLDER}/${file}`, 'utf8'), { reservedWords: [] }).rules,
  }));
const RULES = new Map(grammars.flatMap(({ rules }) => rules.map((rule) => [rule.name, rule.expression])));

export const FAMILIES = grammars.filter(({ file }) => file.includes('.statement.')).map(({ rules }) => rules[0].name);
// The parser's generator adds this rule, which no file holds.
RULES.set('Statement', { type: 'choice', alternatives: FAMILIES.map((name) => ({ type: 'rule_ref', name })) });

/** Writers that take the place of rules, by the rule's name or the label that it has where it is used. */
export type Words = Record<string, (write: (rule: string) => string, isDeep: boolean) => string | undefined>;

export function sentence(random: Random, start: string, words: Words): string {
  const rule = (name: string, depth: number, label = ''): string => {
    const own = (key: string) => words[key]?.((inner) => rule(inner, depth + 1), depth > DEEP);
    return own(`${label}:${name}`) ?? own(name) ?? write(RULES.get(name), depth + 1);
  };
  const write = (node, depth: number): string => {
    const isDeep = depth > DEEP;
    const repeat = (least: number, odds: number, delimiter = () => '') => {
      let count = least;
      while (!isDeep && random.chance(odds / (1 + depth / 4))) count++;
      return random.list(count, count, () => write(node.expression, depth)).join(delimiter());
    };
    switch (node.type) {
      case 'literal':
        return node.value;
      case 'class':
        return node.inverted ? 'x' : random.pick([random.pick(node.parts)].flat());
      case 'any':
        return 'x';
      case 'rule_ref':
        return rule(node.name, depth);
      case 'labeled':
        if (node.expression.type === 'rule_ref') return rule(node.expression.name, depth, node.label);
        return write(node.expression, depth);
      case 'sequence':
        return node.elements.map((element) => write(element, depth)).join('');
      case 'choice':
        return write(depth > 3 * DEEP ? node.alternatives.at(-1) : random.pick(node.alternatives), depth);
      case 'optional':
        // The grammar marks these optional only to count levels of nesting.
        if (['UncountedQuery', 'Logical', 'Unary', 'Arithmetic'].includes(node.expression.name)) {
          return write(node.expression, depth);
        }
        return !isDeep && random.chance(0.4) ? write(node.expression, depth) : '';
      case 'zero_or_more':
        return repeat(0, 0.4);
      case 'one_or_more':
        return repeat(1, 0.4);
      case 'repeated':
        return repeat(node.min?.value || Number(random.chance(0.9)), 0.5, () =>
          node.delimiter ? write(node.delimiter, depth) : '',
        );
      case 'simple_and':
      case 'simple_not':
      case 'semantic_and':
      case 'semantic_not':
        return '';
      default:
        return write(node.expression, depth);
    }
  };
  return rule(start, 0);
}
