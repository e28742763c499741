/** What the event loop and the thread that copies cache files say to each other. */
import type { Tls } from '../../../common/tls.ts';

export interface CopySettings {
  host: string;
  /** 0 lets the system choose. */
  port: number;
  clusterToken: string;
  tls?: Tls;
}

export interface WorkerSettings extends CopySettings {
  /** A file's URL path is its folder's position here, then its name. */
  folders: string[];
}

export interface Download {
  host: string;
  port: number;
  paths: string[];
}

export interface Results {
  /** Starts the server, and gives its port. */
  listen: number;
  /** Undefined for a file that the peer no longer has. */
  download: (Uint8Array | undefined)[];
}

export type Command = { kind: 'listen' } | ({ kind: 'download' } & Download);

export type ToWorker = { id: number } & (Command | { kind: 'abort' });

/** One with no `id` reports the cost of a file that was served. */
export interface FromWorker {
  id?: number;
  result?: Results[keyof Results];
  failure?: string;
  cpuMicros: number;
}
