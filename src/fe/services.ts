import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Directory } from './auth/directory.ts';
import type { Catalog, Mirror } from './catalog/catalog.ts';
import type { Databases } from './catalog/databases.ts';
import type { TableFiles } from './catalog/table-files.ts';
import type { Cluster } from './cluster/cluster.ts';
import type { Variables } from './session/variables.ts';

/** The long-lived parts of an FE. `startFrontend` makes them. */
export interface Services {
  readonly log: Logger;
  readonly registry: Registry;
  readonly storageUrl: string;
  readonly catalog: Catalog;
  readonly databases: Databases;
  readonly tableFiles: TableFiles;
  readonly directory: Mirror<Directory>;
  readonly globalVariables: Mirror<Variables>;
  readonly cluster: Cluster;
}
