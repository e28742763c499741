import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, proseOf, textOf } from './pages.ts';

function linksOf(page: string): { file: string; anchor?: string }[] {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    file: path === '' ? page : join(dirname(page), path),
    anchor,
  }));
}

/** As GitHub makes them. */
function anchorsOf(page: string): string[] {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

const PACKED: string[] = ['README.md', ...JSON.parse(textOf('package.json')).files];
const isPacked = (file: string) => existsSync(file) && PACKED.some((entry) => `${file}/`.startsWith(`${entry}/`));

test.each([...PAGES, 'CHANGELOG.md'])('the links of %s lead somewhere in the package', (page) => {
  const broken = linksOf(page).filter(
    ({ file, anchor }) => !isPacked(file) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  const reached = ['README.md', ...linksOf('README.md').map(({ file }) => file)];
  expect(PAGES.filter((page) => !reached.includes(page))).toEqual([]);
});
