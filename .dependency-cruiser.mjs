// The layers of docs/architecture.md, from the top. Imports, those of types too, run only down each list.
// The files beside a daemon's folders wire it together, and so are above them all.
const WIRING = '[^/]+$';
const LAYERS = {
  src: ['cli/', 'console/', '(?:fe|be)/', 'storage/', 'common/'],
  'src/fe': [WIRING, 'ports/', 'statements/', 'jobs/', 'write/', 'query/', 'state/', 'catalog/', 'planner/', 'sql/'],
  'src/be': [WIRING, 'rpc/', 'fragments/', 'load/', 'lake/', 'cache/', 'http/', 'workload/', 'host/', 'engine/'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });

const rulesOf = ([root, layers]) => [
  ...layers
    .slice(1)
    .map((layer, above) =>
      rule(
        'imports-run-down',
        { path: `^${root}/${layer}` },
        { path: `^${root}/(?:${layers.slice(0, above + 1).join('|')})` },
      ),
    ),
  rule('every-folder-is-a-layer', {}, { path: `^${root}/(?!${layers.join('|')})` }),
];

export default {
  forbidden: [
    ...Object.entries(LAYERS).flatMap(rulesOf),
    rule('daemons-stay-apart', { path: '^src/(fe|be)/' }, { path: '^src/(?:fe|be)/', pathNot: '^src/$1/' }),
    rule('cycles-stay-in-one-folder', { path: '^(.+)/[^/]+$' }, { circular: true, pathNot: '^$1/[^/]+$' }),
  ],
  options: {
    // It reads TypeScript 7, which has no JavaScript API of its own.
    parser: 'swc',
    includeOnly: '^src/',
    // The browser's code is JSX, which this parser is not set up for. Nothing is above it but the command line.
    doNotFollow: '^src/console/',
    // Built from the grammar and the protocol, and absent until the first build.
    exclude: '^src/generated/',
  },
};
