import {
  type BackendProcess,
  type FrontendProcess,
  startCluster,
  type TestCluster,
} from '../../test/support/cluster.ts';
import { type FaultProxy, startFaultProxy } from '../../test/support/fault-proxy.ts';
import { startPostgres } from '../../test/support/postgres.ts';
import { BUCKET, type S3Server, s3Environment, startS3 } from '../../test/support/s3-server.ts';

export const COMPUTE_GROUP = 'pool';

/** Small enough to fill and evict within the first minutes, so that any later growth is a leak. */
const BACKEND = {
  group: COMPUTE_GROUP,
  flags: ['--cache-size', '32MB', '--cache-memory', '16MB', '--mem-limit', '1GB'],
};

const COLLECT_ON_SIGNAL = "--expose-gc --import data:text/javascript,process.on('SIGUSR2',()=>gc())";

export interface Rig {
  cluster: TestCluster;
  postgres: Awaited<ReturnType<typeof startPostgres>>;
  s3: S3Server;
  proxy: FaultProxy;
  /** These two are never stopped, so their footprints span the run. */
  survivors: { FE: FrontendProcess; BE: BackendProcess };
  victims: { frontend: FrontendProcess; backends: BackendProcess[] };
}

/** Two FEs on PostgreSQL and three BEs, over real S3 behind a proxy. */
export async function withRig<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
  const closers: (() => Promise<void>)[] = [];
  try {
    const postgres = await startPostgres();
    closers.push(postgres.stop);
    const s3 = await startS3();
    closers.push(s3.stop);
    const proxy = await startFaultProxy(s3.endpoint);
    closers.push(proxy.close);
    const cluster = await startCluster({
      backends: [BACKEND, BACKEND, BACKEND],
      storage: `s3://${BUCKET}/soak`,
      env: { ...s3Environment(proxy.endpoint), NODE_OPTIONS: COLLECT_ON_SIGNAL },
      frontendFlags: ['--catalog', await postgres.createDatabase('soak')],
    });
    closers.push(() => cluster.stop());
    const [survivor, ...backends] = cluster.backends;
    const survivors = { FE: cluster.frontend, BE: survivor as BackendProcess };
    const victims = { frontend: await cluster.addFrontend(), backends };
    // Left to itself, a signal would leave the servers and their folders behind.
    const interrupted = new Promise<never>((_, reject) => {
      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => reject(new Error('Interrupted')));
    });
    return await Promise.race([use({ cluster, postgres, s3, proxy, survivors, victims }), interrupted]);
  } finally {
    for (const close of closers.reverse()) await close();
  }
}
