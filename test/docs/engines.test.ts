import { readFileSync } from 'node:fs';
import { satisfies } from 'semver';
import { expect, test } from 'vitest';

const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));

// The Kafka client declares Node 22 for one function, which its thread supplies. test/external runs it on Node 20.
test('every package but the Kafka client declares that it runs on the oldest Node that we name', () => {
  const oldest = `${packages[''].engines.node.replace('>=', '')}.0`;
  const newer = Object.keys(packages).filter((path) => !satisfies(oldest, packages[path].engines?.node ?? '*'));
  expect(newer.filter((path) => !path.startsWith('node_modules/@platformatic/'))).toEqual([]);
});
