import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** These leave no state behind, so one process runs many of them and loads the source once. */
const UNIT = [
  'test/{dialect,planner}/**/*.test.ts',
  'test/*/units.test.ts',
  'test/cache/eviction-policy.test.ts',
  'test/docs/{limits,links}.test.ts',
  'test/services/*.test.ts',
  'test/tenants/{classifier,queue}.test.ts',
  'test/workload/cpu-plan.test.ts',
];
/** These share one cluster, each in databases of its own. */
const SQL = [
  'test/sql/*.test.ts',
  'test/query/differential/*.test.ts',
  'test/query/{decision,doubles,large-groups,long-lists,numbers,tpch}.test.ts',
];
/** These watch who gets the CPUs, so they run last, and alone. */
const ALONE = ['test/workload/enforcement.test.ts'];
const EXTERNAL = ['test/external/*.test.ts'];
const PACKAGE = ['test/package/*.test.ts'];

export default defineConfig({
  test: {
    // The query history's files and commits would come at no fixed point of a test. Those that want it set its flag.
    env: { AWS_EC2_METADATA_DISABLED: 'true', BULKHEAD_QUERY_HISTORY_INTERVAL: '0' },
    // Tests start real processes; these bounds only catch hangs.
    testTimeout: 300_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 60_000 } },
    // The default is one fewer, though a worker mostly waits for its servers.
    maxWorkers: availableParallelism(),
    // Without it, each run would translate the generated parser and the rest of src/ again.
    experimental: { fsModuleCache: true },
    tags: [{ name: 'slow', description: 'Left out of the quick tier', timeout: 600_000 }],
    projects: [
      { name: 'unit', include: UNIT, isolate: false },
      { name: 'sql', include: SQL, isolate: false, globalSetup: 'test/support/shared-cluster-setup.ts' },
      { name: 'cluster', include: ['test/**/*.test.ts'], exclude: [UNIT, SQL, ALONE, EXTERNAL, PACKAGE].flat() },
      { name: 'alone', include: ALONE, maxWorkers: 1 },
      { name: 'external', include: EXTERNAL },
      { name: 'package', include: PACKAGE },
    ].map((test) => ({ extends: true, test })),
  },
});
