import { MAX_SQL_LENGTH } from '../../../common/limits.ts';
import { parseSqlMode, SQL_MODES } from '../../sql/sql-mode.ts';
import { findTimeZone } from '../../sql/typing/time-zone.ts';
import { SERVER_VERSION } from '../../sql/version-comments.ts';
import { brokerList, endpointList, endpointOrDomainList } from './endpoint-list.ts';
import { HINT_VARIABLES } from './hint-variables.ts';
import {
  capped,
  fixed,
  fixedFlag,
  flag,
  globalOnly,
  integer,
  oneOf,
  size,
  text,
  type Variable,
} from './variable-kinds.ts';

// Node's timers hold 31 bits of milliseconds.
const MAX_SECONDS = 2_147_483;

const seconds = (initial: number): Variable<number> => integer(initial, 1, MAX_SECONDS);

const characterSet = oneOf('utf8mb4', 'utf8', 'utf8mb3');

const resultCharacterSet = oneOf('utf8mb4', 'utf8', 'utf8mb3', 'binary', 'NULL');

// Drivers name their favourite at connect. It has no say over stored columns in MySQL either.
const collation: Variable<string> = {
  initial: 'utf8mb4_bin',
  expected: 'a utf8 or utf8mb4 collation',
  parse: (name) => (/^utf8(mb[34])?_\w+$/i.test(name) ? name.toLowerCase() : undefined),
};

const SYSTEM_TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

const timeZone: Variable<string> = {
  initial: SYSTEM_TIME_ZONE,
  expected: "an offset such as '+08:00' or a name such as 'Asia/Shanghai'",
  parse(zone) {
    if (zone.toUpperCase() === 'SYSTEM') return SYSTEM_TIME_ZONE;
    return findTimeZone(zone) && zone.replace(/^([+-])(\d):/, '$10$2:');
  },
};

const sqlMode: Variable<string> = {
  initial: 'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES',
  expected: `a list drawn from ${SQL_MODES.join(', ')}`,
  parse: parseSqlMode,
};

const fractionalSeconds: Variable<number> = {
  initial: 0,
  expected: 'a number of seconds',
  parse: (value) => (/^\d+(\.\d+)?$/.test(value) ? Math.min(Number(value), MAX_SECONDS) : undefined),
};

const isolation = oneOf('REPEATABLE-READ', 'READ-COMMITTED', 'READ-UNCOMMITTED', 'SERIALIZABLE');

const limit = (min: number): Variable<number> => capped(Number.MAX_SAFE_INTEGER, min, Number.MAX_SAFE_INTEGER);

/** Every session variable. A new one is a line here, read with `context.variables.get(name)`. */
export const VARIABLES = {
  disable_file_cache: flag(false),
  // StarRocks's way to say PARTITION (*).
  dynamic_overwrite: flag(false),
  // A query that reads fewer rows of a table takes less time than the calls to other BEs would.
  min_rows_to_distribute: integer(1_000_000, 0, Number.MAX_SAFE_INTEGER),
  workload_group: text(''),
  exec_mem_limit: size(0),
  enable_spill: flag(true),
  spill_mode: oneOf('auto', 'force'),
  // `auto` leaves it to the table. Doris's two modes are the same here: both answer after the commit.
  group_commit: oneOf('auto', 'sync_mode', 'async_mode', 'off_mode'),
  // A statement that takes this long keeps its profile. With -1 none is measured.
  auto_profile_threshold_ms: integer(1000, -1, 2 ** 31 - 1),
  query_timeout: seconds(900),
  insert_timeout: seconds(14_400),
  // MySQL's, in milliseconds and for a SELECT, and MariaDB's. They can only shorten the two above; 0 does not.
  max_execution_time: capped(0, 0, MAX_SECONDS * 1000),
  max_statement_time: fractionalSeconds,
  idle_transaction_timeout: seconds(300),
  // How long a transaction with no BEGIN and no write keeps its snapshot. Many clients never end theirs.
  implicit_snapshot_timeout: integer(60, 0, MAX_SECONDS),
  time_zone: timeZone,
  wait_timeout: capped(28_800, 1, MAX_SECONDS),
  net_write_timeout: capped(60, 1, MAX_SECONDS),
  sql_mode: sqlMode,
  enable_unique_key_partial_update: flag(false),
  partial_update_new_key_behavior: oneOf('APPEND', 'ERROR'),
  // How JDBC and ODBC cap the rows of a SELECT that has no LIMIT.
  sql_select_limit: limit(0),
  group_concat_max_len: limit(4),
  cte_max_recursion_depth: integer(1000, 0, 2 ** 32 - 1),

  kafka_allowed_brokers: globalOnly(brokerList),
  catalog_allowed_endpoints: globalOnly(endpointList),
  s3_allowed_endpoints: globalOnly(endpointList),
  hdfs_allowed_endpoints: globalOnly(endpointOrDomainList),
  stalled_client_slot_ms: globalOnly(integer(1000, 1, 2 ** 31 - 1)),
  disable_auto_compaction: globalOnly(flag(false)),
  dynamic_partition_enable: globalOnly(flag(true)),
  dynamic_partition_check_interval_seconds: globalOnly(seconds(60)),
  enable_query_history: globalOnly(flag(true)),
  query_history_keep_days: globalOnly(integer(35, 0, 3650)),
  query_history_compute_group: globalOnly(text('')),
  disable_clean_up: globalOnly(flag(false)),
  catalog_trash_expire_second: globalOnly(integer(86_400, 0, 2 ** 31)),
  label_keep_max_second: globalOnly(integer(259_200, 1, 2 ** 31)),

  enable_auto_create_when_overwrite: fixedFlag(true),
  label_keep_max_num: globalOnly(integer(100_000, 1, 2 ** 31)),
  thin_history_after_second: globalOnly(integer(300, 1, 2 ** 31)),
  iceberg_snapshot_keep_second: globalOnly(integer(21_600, 1, 2 ** 31)),
  group_commit_inline_bytes: globalOnly(integer(32_768, 0, 1024 * 1024)),
  enable_insert_strict: fixedFlag(true),
  sql_quote_show_create: fixedFlag(true),
  sql_safe_updates: fixedFlag(false),

  ...HINT_VARIABLES,

  // What drivers read and set when they connect.
  auto_increment_increment: fixed(1),
  auto_increment_offset: fixed(1),
  autocommit: flag(true),
  character_set_client: characterSet,
  character_set_connection: characterSet,
  character_set_database: fixed('utf8mb4'),
  character_set_results: resultCharacterSet,
  character_set_server: fixed('utf8mb4'),
  character_set_system: fixed('utf8mb4'),
  collation_connection: collation,
  collation_database: fixed('utf8mb4_bin'),
  collation_server: fixed('utf8mb4_bin'),
  default_storage_engine: fixed('OLAP'),
  event_scheduler: fixed('OFF'),
  have_query_cache: fixed('NO'),
  init_connect: fixed(''),
  innodb_read_only: fixedFlag(false),
  license: fixed(''),
  lower_case_file_system: fixedFlag(false),
  lower_case_table_names: fixed(0),
  // Drivers join batches into statements of up to this size.
  max_allowed_packet: fixed(MAX_SQL_LENGTH),
  net_buffer_length: fixed(16_384),
  performance_schema: fixed(0),
  query_cache_size: fixed(0),
  read_only: fixedFlag(false),
  // As in MySQL, it bears only on a connection that agreed on session tracking, which is never offered.
  session_track_system_variables: text(''),
  // Rust's drivers would move to this Unix socket if there were one.
  socket: fixed(''),
  sql_auto_is_null: fixedFlag(false),
  super_read_only: fixedFlag(false),
  system_time_zone: fixed(SYSTEM_TIME_ZONE),
  transaction_isolation: isolation,
  transaction_read_only: flag(false),
  version: fixed(SERVER_VERSION),
  version_comment: fixed('Bulkhead'),
  version_compile_os: fixed('Linux'),
  warning_count: fixed(0),
};

export type VariableName = keyof typeof VARIABLES;

/** Other spellings of the same variables. */
export const VARIABLE_ALIASES: Readonly<Record<string, VariableName>> = {
  enable_audit_plugin: 'enable_query_history',
  query_mem_limit: 'exec_mem_limit',
  resource_group: 'workload_group',
  tx_isolation: 'transaction_isolation',
  tx_read_only: 'transaction_read_only',
};
