// Bundles the web console into dist/console, so that its libraries are needed only to build it.
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

/** For the editor to colour and complete. */
function keywords() {
  const grammars = readdirSync('src/fe', { recursive: true }).filter((file) => file.endsWith('.peggy'));
  const grammar = grammars.map((file) => readFileSync(`src/fe/${file}`, 'utf8')).join('\n');
  // One that is marked optional is only the ending of a word.
  return [...new Set(grammar.match(/(?<=")[A-Z][A-Z_]+(?="i(?!\?))/g))].sort();
}

const { metafile } = await build({
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => `src/console/${file}`),
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  define: { SQL_KEYWORDS: JSON.stringify(keywords()) },
  bundle: true,
  minify: true,
  format: 'esm',
  metafile: true,
  logLevel: 'warning',
});

const folders = Object.keys(metafile.inputs).flatMap((file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
const licenses = [...new Set(folders)].map(
  (folder) => `${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(`${folder}/LICENSE`)}`,
);
appendFileSync('dist/console/main.js', `/*\n${licenses.join('\n')}*/\n`);
