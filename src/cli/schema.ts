/** Every setting of every command. Flags, variables, config keys, --help and docs/settings.md all come from here. */
import { LOG_LEVELS } from '../common/log.ts';
import * as kinds from './value-kinds.ts';

export interface Setting<T = unknown> {
  kind: kinds.ValueKind<T>;
  help: string;
  /** As it would be typed. A setting with none is required, unless it is `optional`. */
  default?: string;
  optional?: true;
  /** Never printed. */
  secret?: true;
  /** Any user of the host can read a command line, so what must stay secret has no flag. */
  noFlag?: true;
}

const STORAGE = kinds.text(
  'URL',
  's3://bucket/prefix, webhdfs://host:port/dir or file:///dir',
  /^(?:s3:\/\/[\w.-]+(?:\/[^?#]*)?|s?webhdfs:\/\/[\w.:,[\]-]+\/[^#]+|file:\/\/\/[^?#]+)$/,
);

const POSTGRES = kinds.text('URL', 'a postgres:// URL', /^postgres(?:ql)?:\/\//);

const logLevel = { kind: kinds.choice(LOG_LEVELS), default: 'info', help: 'The least severe lines to log.' } as const;

const clusterToken = {
  kind: kinds.text('TEXT', 'printable ASCII without spaces', /^[!-~]+$/),
  secret: true,
  noFlag: true,
  help: 'The secret that FEs and BEs share. Whoever has it can read and write all data.',
} as const;

const metricsToken = {
  ...clusterToken,
  optional: true,
  help: "A bearer token that opens /metrics and nothing else. Once it is set, loopback needs it, or an admin's login, too.",
} as const;

const kerberosKeytab = {
  kind: kinds.path('FILE'),
  optional: true,
  help: "The keys of this process's Kerberos principals. It needs the kerberos package.",
} as const;

const network = {
  host: { kind: kinds.host, default: '127.0.0.1', help: 'The address to listen on.' },
  advertiseHost: { kind: kinds.host, optional: true, help: 'How other machines reach this one, if not by --host.' },
  tlsCert: {
    kind: kinds.path('FILE'),
    optional: true,
    help: 'A PEM certificate chain. It turns on TLS for every port.',
  },
  tlsKey: { kind: kinds.path('FILE'), optional: true, help: "The certificate's private key, in PEM." },
  tlsCa: { kind: kinds.path('FILE'), optional: true, help: "Who signed the other FEs' and BEs' certificates, in PEM." },
  allowPlaintext: {
    kind: kinds.toggle,
    default: 'false',
    help: 'Leave loopback without TLS, and accept MySQL clients that do not ask for it.',
  },
} as const;

const DN = kinds.text('DN', 'a DN such as ou=people,dc=example,dc=com', /^ *[\w.-]+ *=./);
const FILTER = kinds.text('FILTER', 'an LDAP filter');

/** Those of LDAP have Doris's names, where it has them. */
const identity = {
  kerberosPrincipal: {
    kind: kinds.text(
      'NAME',
      'a principal such as bulkhead/fe1.example.com@EXAMPLE.COM',
      /^[^/@\s]+\/[^/@\s]+@[^@\s]+$/,
    ),
    optional: true,
    help: 'The service that MySQL clients get tickets for. It turns on logins with Kerberos.',
  },
  ldapHost: {
    kind: kinds.hostNames,
    optional: true,
    help: "The servers of an LDAP directory, which turn on its users' logins.",
  },
  ldapPort: {
    kind: { ...kinds.integer(1, 65_535), placeholder: 'PORT' },
    optional: true,
    help: 'Their port. By default 636, or 389 for StartTLS.',
  },
  ldapUseSsl: { kind: kinds.toggle, default: 'true', help: 'Speak LDAPS. With false, StartTLS is required instead.' },
  ldapCa: {
    kind: kinds.path('FILE'),
    optional: true,
    help: 'Who signed their certificates, in PEM, if not a public authority.',
  },
  ldapAdminName: {
    kind: kinds.text('DN', 'a name to bind as'),
    optional: true,
    help: 'An entry that may search for users and groups.',
  },
  ldapAdminPassword: {
    kind: kinds.text('TEXT', 'a password'),
    optional: true,
    secret: true,
    noFlag: true,
    help: 'The password of --ldap-admin-name.',
  },
  ldapUserBasedn: { kind: DN, optional: true, help: 'Where users are searched for. Needed with --ldap-host.' },
  ldapUserFilter: {
    kind: FILTER,
    default: '(uid={login})',
    help: "Finds a user's entry, and should leave out disabled ones.",
  },
  ldapGroupBasedn: { kind: DN, optional: true, help: 'Where groups are searched for.' },
  ldapGroupFilter: { kind: FILTER, default: '(member={dn})', help: "Finds a user's groups, by {dn} or {login}." },
  ldapUserCacheTimeoutS: {
    kind: kinds.integer(1, 86_400),
    default: '60',
    help: 'Seconds within which a change of a password, a group or an entry takes effect.',
  },
  ldapOutageTimeoutS: {
    kind: kinds.integer(1, 31_536_000),
    default: '3600',
    help: "Seconds for which its users' sessions, views and jobs go on while the directory cannot be reached.",
  },
} as const;

const frontendPorts = {
  queryPort: { kind: kinds.port, default: '9030', help: 'The port for MySQL clients.' },
  httpPort: { kind: kinds.port, default: '8030', help: 'The port for the console, Stream Load, metrics and health.' },
  maxConnections: {
    kind: kinds.integer(1, 100_000),
    default: '1024',
    help: 'Clients logged in at once. Admins get 8 more.',
  },
} as const;

const warmUpTimeout = {
  kind: kinds.integer(0, 86_400),
  default: '300',
  help: "Seconds that a BE's joining or leaving waits for cached blocks to be copied. With 0, none are.",
} as const;

const auditLogSize = {
  kind: kinds.size,
  default: '1GB',
  help: 'Disk space for the audit log, which is rotated through ten files in --data-dir.',
} as const;

const queryHistoryInterval = {
  kind: kinds.integer(0, 86_400),
  default: '10',
  help: "Seconds that a finished statement may wait to be written to the query history. With 0, this FE's never are.",
} as const;

/** What `dev` passes on to each of its BEs. */
export const BACKEND_RESOURCES = {
  cacheSize: { kind: kinds.size, default: '20GB', help: "Disk space for a BE's block cache, in each of its folders." },
  cacheMemory: {
    kind: kinds.size,
    optional: true,
    help: 'The most memory for cached blocks, which give way to queries. By default 60% of what queries may use.',
  },
  memLimit: { kind: kinds.amount, default: '80%', help: "Memory for a BE's whole process." },
  spillSize: { kind: kinds.size, default: '20GB', help: "Disk space for all of a BE's queries that spill." },
  bindCpus: { kind: kinds.toggle, default: 'true', help: 'Bind exclusive cores to CPUs.' },
  cpuBorrowing: { kind: kinds.toggle, default: 'true', help: 'Lend exclusive cores while they are idle.' },
  useCgroup: { kind: kinds.toggle, default: 'true', help: 'Also enforce CPU limits through a delegated cgroup.' },
} as const;

export const SETTINGS = {
  dev: {
    dataDir: { kind: kinds.path('DIR'), default: '.bulkhead', help: 'Holds the catalog, the data and the caches.' },
    storage: { kind: STORAGE, optional: true, help: 'Where tables are stored, if not under --data-dir.' },
    ...frontendPorts,
    warmUpTimeout,
    auditLogSize,
    queryHistoryInterval,
    backends: {
      kind: kinds.groupNames,
      default: 'default_compute_group',
      help: 'The compute group of each BE to run.',
    },
    sample: { kind: kinds.toggle, default: 'true', help: 'Create the demo database and run an example query.' },
    ...BACKEND_RESOURCES,
    memLimit: { kind: kinds.amount, optional: true, help: 'Memory for each BE. By default they share 80% equally.' },
    logLevel: { ...logLevel, default: 'warn' },
    clusterToken: { ...clusterToken, optional: true, help: 'Set it to attach BEs of your own. Random by default.' },
  },
  fe: {
    dataDir: { kind: kinds.path('DIR'), help: 'Holds the SQLite catalog and the audit log.' },
    storage: {
      kind: STORAGE,
      help: 'Where tables are stored. For S3, the AWS_* variables give the endpoint and keys.',
    },
    catalog: {
      kind: POSTGRES,
      optional: true,
      secret: true,
      help: 'A PostgreSQL database to use in place of SQLite, which several FEs can share.',
    },
    ...network,
    kerberosKeytab,
    ...identity,
    ...frontendPorts,
    consoleHosts: {
      kind: kinds.hostNames,
      optional: true,
      help: "Host names for the web console, besides the FE's own and those of its certificate.",
    },
    processes: {
      kind: kinds.integer(1, 10),
      default: '1',
      help: 'Runs this many FEs behind the one MySQL port, to use more cores. It needs --catalog.',
    },
    parserThreads: {
      kind: kinds.integer(1, 256),
      optional: true,
      help: 'Threads that read long statements and lists. By default half of the cores, from 2 to 16.',
    },
    rpcPort: { kind: kinds.port, default: '9020', help: 'The gRPC port for BEs and other FEs.' },
    warmUpTimeout,
    auditLogSize,
    queryHistoryInterval,
    logLevel,
    clusterToken,
    metricsToken,
    secretKey: {
      ...clusterToken,
      optional: true,
      help: 'Encrypts the passwords that the catalog holds for other systems. The same on every FE. By default, the cluster token.',
    },
    rootPassword: {
      kind: kinds.text('TEXT', 'a password'),
      optional: true,
      secret: true,
      noFlag: true,
      help: 'The password of root. Needed by the first start, and unused after it.',
    },
  },
  be: {
    dataDir: { kind: kinds.path('DIR'), help: 'Holds the block cache and temporary files.' },
    fe: { kind: kinds.addresses, optional: true, help: 'FEs to register with. With none, it waits for ADD BACKEND.' },
    computeGroup: { kind: kinds.groupName, optional: true, help: 'The group to join, unless the catalog has chosen.' },
    ...network,
    kerberosKeytab,
    port: { kind: kinds.port, default: '9050', help: 'The gRPC port, which ADD BACKEND names.' },
    httpPort: { kind: kinds.port, default: '8040', help: 'The port for Stream Load, metrics and health.' },
    copyPort: {
      kind: kinds.port,
      default: '0',
      help: 'The port from which other BEs copy cached blocks; 0 takes any free one. Set it if a firewall parts them.',
    },
    cacheDirs: { kind: kinds.sizedFolders, optional: true, help: 'Folders for the block cache, if not in --data-dir.' },
    ...BACKEND_RESOURCES,
    logLevel,
    clusterToken,
    metricsToken,
  },
  catalog: {
    dataDir: { kind: kinds.path('DIR'), optional: true, help: "The FE's folder, if the catalog is in SQLite." },
    catalog: { kind: POSTGRES, optional: true, secret: true, help: 'The database, if the catalog is in PostgreSQL.' },
    storage: { kind: STORAGE, optional: true, help: 'Where tables are stored. Needed by restore and check.' },
    kerberosKeytab,
  },
} as const satisfies Record<string, Record<string, Setting>>;

export type CommandName = keyof typeof SETTINGS;

type ValueOf<S> = S extends Setting<infer T> ? (S extends { optional: true } ? T | undefined : T) : never;

export type SettingsOf<Command extends CommandName> = {
  [Name in keyof (typeof SETTINGS)[Command]]: ValueOf<(typeof SETTINGS)[Command][Name]>;
};

export function settingsOf(command: CommandName): [name: string, setting: Setting][] {
  return Object.entries(SETTINGS[command]);
}

/** Its key in a config file, and its flag once `--` is put before it. */
export function keyOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function variableOf(name: string): string {
  return `BULKHEAD_${keyOf(name).replaceAll('-', '_').toUpperCase()}`;
}
