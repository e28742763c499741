import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    // Tests start real processes; these bounds only catch hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
