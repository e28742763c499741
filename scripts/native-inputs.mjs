// Prints one of the native build's inputs, a path a line, for both binding.gyp and CMakeLists.txt.
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

const sources = readdirSync(new URL('../native', import.meta.url), { recursive: true })
  .filter((path) => path.endsWith('.cc'))
  .map((path) => `native/${path}`)
  .sort();
const under = (folder) => sources.filter((path) => path.startsWith(`native/${folder}/`));

/** DuckDB's own loader knows which platform package is installed, and where. */
function duckdbFolder() {
  require('@duckdb/node-bindings');
  return dirname(Object.keys(require.cache).find((path) => path.endsWith('/duckdb.node')));
}

const inputs = {
  engine: () => sources.filter((path) => !/^native\/(binding|test)\//.test(path)),
  binding: () => under('binding'),
  tests: () => under('test'),
  duckdb: () => [duckdbFolder()],
  napi: () => [dirname(require.resolve('node-addon-api'))],
  // Those of Node-API alone lack libuv's.
  node: () => [join(process.execPath, '../../include/node')],
};

console.log(
  process.argv
    .slice(2)
    .flatMap((name) => inputs[name]())
    .join('\n'),
);
