// Bundles the web console into dist/console, so that its libraries are needed only to build it.
import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const licenses = ['preact', 'uplot'].map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`)}`);

await build({
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => `src/console/${file}`),
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  footer: { js: `/*\n${licenses.join('\n')}*/` },
  logLevel: 'warning',
});
