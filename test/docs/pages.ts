import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

export const textOf = (page: string) => readFileSync(page, 'utf8');

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

export const proseOf = (page: string) => textOf(page).replace(FENCE, '');

/** The blocks fenced as `sql`, and the `mysql>` lines of any other. A summary of syntax is fenced as `text`. */
export function examplesOf(page: string): string[] {
  return [...textOf(page).matchAll(FENCE)].flatMap(([, language, block]) =>
    language === 'sql' ? [block] : (block.match(/(?<=^mysql> ).*/gm) ?? []),
  );
}
