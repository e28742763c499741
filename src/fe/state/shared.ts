import type { Registry } from 'prom-client';
import type { Carriers } from '../../common/carriers/carriers.ts';
import type { Logger } from '../../common/log.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { Catalog, Mirror } from '../catalog/catalog.ts';
import type { Databases } from '../catalog/databases.ts';
import type { TableFiles } from '../catalog/table-files.ts';
import type { Directory } from './access/directory.ts';
import type { Cluster } from './cluster/cluster.ts';
import type { Variables } from './session/variables.ts';
import type { WorkloadGroups } from './workload/groups.ts';

/** The catalog, its mirrors and the FE's plumbing. A service picks from these the ones that it uses. */
export interface Shared {
  readonly log: Logger;
  readonly registry: Registry;
  readonly rpc: RpcClient;
  readonly carriers: Carriers;
  /** Where BEs reach this FE's gRPC port. */
  readonly frontendAddress: string;
  readonly catalog: Catalog;
  readonly databases: Databases;
  readonly tableFiles: TableFiles;
  readonly directory: Mirror<Directory>;
  readonly globalVariables: Mirror<Variables>;
  readonly cluster: Cluster;
  readonly workloadGroups: Mirror<WorkloadGroups>;
}
