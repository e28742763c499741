import { Gauge, type Registry } from 'prom-client';
import type { Cluster } from './cluster.ts';

export function registerClusterMetrics(cluster: Cluster, registry: Registry): void {
  new Gauge({
    name: 'bulkhead_fe_backends',
    help: 'Members of each compute group, by whether they answer heartbeats.',
    labelNames: ['compute_group', 'alive'],
    registers: [registry],
    collect() {
      this.reset();
      for (const group of cluster.groups) {
        for (const alive of [true, false]) {
          const count = cluster.members(group).filter((backend) => backend.alive === alive).length;
          this.set({ compute_group: group.name, alive: String(alive) }, count);
        }
      }
    },
  });
}
