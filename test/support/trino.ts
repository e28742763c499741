import { homedir } from 'node:os';
import { join } from 'node:path';

/** conda-forge's Trino, as .ci/run installs it. Its plugins also hold the Java libraries of other peers. */
export const TRINO_HOME = process.env.TRINO_HOME ?? join(homedir(), '.cache/bulkhead/trino/opt/trino-server');
