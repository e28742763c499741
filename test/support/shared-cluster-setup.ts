/** Starts the cluster that the files of the `sql` project share, if any of them is to run. */
import type { TestProject } from 'vitest/node';
import { startQueryCluster } from '../query/variants.ts';

export default async function setup(project: TestProject) {
  // Only workers are given it.
  Object.assign(process.env, project.config.env);
  const cluster = await startQueryCluster();
  const { pid, ports } = cluster.frontend;
  project.provide('sharedFrontend', { pid, ports });
  return () => cluster.stop();
}
