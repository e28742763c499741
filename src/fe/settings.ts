import type { Tls } from '../common/tls.ts';
import type { LoginSettings } from './state/access/logins.ts';

export interface FrontendSettings extends LoginSettings {
  dataDir: string;
  /** s3://bucket/prefix or file:///dir. */
  storage: string;
  /** A postgres:// URL. Without one the catalog is a SQLite file in `dataDir`. */
  catalog?: string;
  /** Where it listens. */
  host: string;
  /** How others reach it; `host` by default. */
  advertiseHost?: string;
  /** 0 lets the system choose any of the ports. */
  queryPort: number;
  httpPort: number;
  rpcPort: number;
  /** Further names under which browsers reach the console. */
  consoleHosts?: string[];
  maxConnections: number;
  parserThreads?: number;
  /** In seconds. */
  warmUpTimeout: number;
  /** In bytes. */
  auditLogSize: number;
  /** In seconds. With 0 its statements stay out of the query history. */
  queryHistoryInterval: number;
  tls?: Tls;
  /** Lets MySQL clients decline TLS. */
  allowPlaintext?: boolean;
  secretKey?: string;
  metricsToken?: string;
  /** Needed only by the start that creates the catalog. */
  rootPassword?: string;
}
