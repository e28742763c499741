import type { ByteRange, FileSource } from '../object-store.ts';
import type { TransferRequest } from '../transfer-protocol.ts';

export type Identity =
  /** Simple authentication. With an empty name, the NameNode chooses one. */
  | { user: string }
  /** Only the cluster's own keytab is a path. */
  | { principal: string; keytab: FileSource }
  | { delegationToken: string };

/** A file system, and who asks it. */
export interface HdfsAccess {
  /** The origins of their web servers. */
  nameNodes: string[];
  identity: Identity;
  /** If present, a redirect may lead only to these. */
  allowedEndpoints?: string[];
  /** Added to the error when no NameNode answers, or when one wants Kerberos. */
  advice: { unreachable?: string; kerberos: string };
}

export interface Entry {
  name: string;
  isFolder: boolean;
  sizeBytes: number;
  version: string;
}

/** What a transfer thread does, in one attempt each. */
export interface HdfsOperations {
  /** `afresh` asks a NameNode where to read, even if that is known. */
  read: (args: { range: ByteRange; afresh: boolean }) => Uint8Array;
  /** Undefined when there is no such path. */
  stat: (args: object) => Entry | undefined;
  /** One page of a folder. Its entries are those that start with `prefix`, and `last` is there if more follow. */
  list: (args: { prefix: string; after: string }) => { entries: Entry[]; last?: string };
  /** It takes a step for each piece. */
  create: (args: { source: FileSource; pieces: ByteRange[]; permission?: string }) => undefined;
  rename: (args: { to: string; overwrite: boolean }) => undefined;
  delete: (args: object) => undefined;
}

export type Operation = keyof HdfsOperations;
export type ArgsOf<Op extends Operation> = Parameters<HdfsOperations[Op]>[0];
export type ResultOf<Op extends Operation> = ReturnType<HdfsOperations[Op]>;

export interface HdfsRequest<Op extends Operation = Operation> extends TransferRequest {
  hdfs: HdfsAccess;
  /** Absolute. */
  path: string;
  operation: Op;
  args: ArgsOf<Op>;
}
