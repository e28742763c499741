/** Bounds on input. Each is set above real use, with its reason. */

/** Characters of SQL in one request. Parsing holds the FE's event loop, and bulk data belongs in a load. */
export const MAX_SQL_LENGTH = 16 * 1024 * 1024;

/** Operands and statements in one request, besides the constants of INSERT ... VALUES. No step of planning them takes much over 100 ms. */
export const MAX_SQL_TERMS = 30_000;

/** Levels of expressions, subqueries, joins and views. Parser, binder and both engines recurse once a level. */
export const MAX_SQL_NESTING = 200;

/** Tables that one statement reads once views and WITH are expanded, which can double them at each level. */
export const MAX_EXPANDED_TABLES = 2_000;

/** Expressions that expanding views and `*` may add to those written. They cost as terms do. */
export const MAX_EXPANDED_EXPRESSIONS = 100_000;

/** Characters in a view's query, which every statement that reads the view parses again. */
export const MAX_VIEW_LENGTH = 256 * 1024;

/** Characters in the expression of a row policy or a mask, which is parsed again for each plan. */
export const MAX_POLICY_LENGTH = 16 * 1024;

/** Row policies and masks of one table. Every FE reads them all again when the table changes. */
export const MAX_POLICIES_PER_TABLE = 5000;

/** Columns of one SELECT; MySQL has the same limit for a table. */
export const MAX_SELECT_COLUMNS = 4096;

/** Values that a statement takes from one table of information_schema, which the FE holds as text. */
export const MAX_LISTED_VALUES = 10_000_000;

/** Records that an FE holds while it cannot write the query history: some 130,000 lookups. */
export const MAX_UNWRITTEN_HISTORY_BYTES = 64 * 1024 * 1024;

/** A CUBE of 10 keys. Each grouping set is a hash table of its own. */
export const MAX_GROUPING_SETS = 1024;

/** In one SELECT. Each is a sort that carries the results of all before it. */
export const MAX_WINDOW_SORTS = 128;

/** Bytes that one call of REPEAT, CONCAT or the like may add to its longest argument. The kernels enforce it, as kMaxStringGrowthBytes. */
export const MAX_STRING_GROWTH_BYTES = 65_536;

/** Each puts its zone's periods, up to 5 KB, into the plan. */
export const MAX_ZONE_USES = 5000;

/** Subqueries over the same rows, with the joins that make those. Each is a level of the plan, which is walked recursively. */
export const MAX_STACKED_SUBQUERIES = 400;

/** Characters of a statement's constant LIKE patterns and JSON paths, translated on the event loop at up to 1 µs each. */
export const MAX_PATTERN_CHARACTERS = 512 * 1024;

/** Characters of any name as written, such as an alias. Binding compares one each time that it is in scope. */
export const MAX_WRITTEN_NAME_LENGTH = 1024;

/** Characters in the pattern of a SHOW, which is read again for each row, on the event loop. */
export const MAX_SHOW_PATTERN_LENGTH = 1024;

/** Bytes of one MySQL command. The longest SQL text fits, unless it is mostly outside ASCII. */
export const MAX_PACKET_BYTES = 32 * 1024 * 1024;

/** Bytes of the long commands that all of an FE's clients are sending or running at once: sixteen of the longest. */
export const MAX_HELD_PACKET_BYTES = 16 * MAX_PACKET_BYTES;

/** Bytes of a MySQL packet before login, so that strangers can hold little memory. Connection attributes are the bulk. */
export const MAX_LOGIN_PACKET_BYTES = 64 * 1024;

/** Time for a new connection to log in, show the cluster token or send its HTTP request; MySQL's own connect_timeout. */
export const HANDSHAKE_TIMEOUT_MS = 10_000;

/** Time for an LDAP server to answer one request. Two servers can hang before a MySQL client's time to log in is up. */
export const LDAP_TIMEOUT_MS = 4000;

/** Time for a client that logged in with Kerberos to follow a Stream Load's redirect. It allows for FEs' clocks to differ. */
export const REDIRECT_PASS_MS = 60_000;

/** Prepared statements that one connection keeps. mysql2 caches up to 16,000, the most of any driver. */
export const MAX_PREPARED_STATEMENTS = 16_382;

/** Cursors that one connection has open. Each holds a batch of rows on the FE. */
export const MAX_OPEN_CURSORS = 16;

/** Bytes of prepared SQL, long parameters or user variables that one connection keeps, each. */
export const MAX_SESSION_BYTES = 32 * 1024 * 1024;

/** Characters in the name of a database, table, column, user, role or group, as in MySQL. */
export const MAX_NAME_LENGTH = 64;

/** Bytes of one gRPC message: a fragment that carries its senders' plans and splits, or a reply with the longest row. */
export const MAX_RPC_MESSAGE_BYTES = 256 * 1024 * 1024;

/** Encoded bytes of the plans and file lists that a BE keeps for one stream. Decoded, they take ten times as much. */
export const MAX_KEPT_PART_BYTES = 2 * 1024 * 1024;

/** Senders under one fragment, at all levels: several exchanges over the largest group of BEs. */
export const MAX_SENDERS = 10_000;

/** A Parquet footer is held in memory whole. This fits about half a million column chunks. */
export const MAX_PARQUET_FOOTER_BYTES = 64 * 1024 * 1024;

/** One column of one row group is fetched and decoded whole. Writers aim at 128 MiB to 1 GiB for all its columns. */
export const MAX_PARQUET_CHUNK_BYTES = 2 * 1024 * 1024 * 1024;

/** Connections to one port that are in their handshake, or idle on HTTP. A pool opening all of its own stays well below it. */
export const MAX_STRANGERS = 2048;

/** Bytes of an HTTP request's line and headers. A Stream Load lists its columns and JSON paths there. */
export const MAX_HTTP_HEADER_BYTES = 128 * 1024;

/** Time for an HTTP client to read a reply and send its next request. Load balancers keep idle connections for 60 s. */
export const HTTP_IDLE_MS = 75_000;

/** Of a funnel, a sequence or RETENTION, where each is a bit of a word. It also bounds the events in a pattern. */
export const MAX_EVENT_CONDITIONS = 32;

/** Bytes of a STRING or BINARY value with no declared length. A row of one still fits a MySQL packet and a block. */
export const MAX_STRING_BYTES = 10 * 1024 * 1024;

/** Levels of ARRAY, MAP and STRUCT in one type. Doris allows 9. */
export const MAX_TYPE_DEPTH = 16;

/** Elements, keys, values and fields in one type, at all levels. Each takes one of its column's field ids. */
export const MAX_TYPE_MEMBERS = 999;

/** Bytes of one Stream Load, as in Doris. A Parquet body is held whole on the BE's disk. */
export const MAX_STREAM_LOAD_BYTES = 10 * 1024 * 1024 * 1024;

/** Silence from a Stream Load's client, which holds a queue slot. Connectors pause for minutes between checkpoints. */
export const STREAM_LOAD_IDLE_MS = 600_000;

/** Bytes of the rows of an INSERT, or of a Stream Load's body, that can share a commit. The FE holds them whole. */
export const MAX_SMALL_WRITE_BYTES = 128 * 1024;

/** That have not been stopped. */
export const MAX_ROUTINE_LOADS = 1000;
/** Materialized views, and jobs that have not ended. One FE looks at each four times a second. */
export const MAX_TASKS = 1000;
/** So that one tenant cannot take them all. It does not bind admins. */
export const MAX_TASKS_PER_USER = 250;
/** Of one view or job: the runs that are remembered, and those that may wait. */
export const MAX_TASK_RUNS = 100;
/** Each takes one of its owner's connections. */
export const MAX_RUNNING_TASKS_PER_USER = 8;

/** That a load may wait for its client's commit. */
export const MAX_PREPARED_SECONDS = 2_592_000;

/** Characters of a load's label, as in Doris. */
export const MAX_LABEL_LENGTH = 128;

/** The latest loads of a database that SHOW LOAD considers. They are sorted on the FE's event loop. */
export const MAX_LISTED_LOADS = 10_000;

/** Partitions of one table: two years of hours. An FE reads them all again whenever one is added or dropped. */
export const MAX_TABLE_PARTITIONS = 20_000;

/** Partitions that one load fills, each with a file at least. StarRocks's limit. */
export const MAX_LOAD_PARTITIONS = 4096;

/** Files that one S3() or DATA INFILE reads. Their names travel in one gRPC message. */
export const MAX_EXTERNAL_FILES = 50_000;
/** Files that one export writes. Their drafts travel in one gRPC message, and a job keeps them in its row. */
export const MAX_EXPORTED_FILES = 20_000;
/** The least `max_file_size`. */
export const MIN_EXPORTED_FILE_BYTES = 64 * 1024;
/** A BE holds a few such files on its disk while it uploads them. */
export const MAX_EXPORTED_FILE_BYTES = 4 * 1024 ** 3;
/** EXPORT TABLE jobs that have not ended. As many ended ones are remembered. */
export const MAX_EXPORTS = 1000;
export const MAX_EXPORTS_PER_USER = 250;
/** One that keeps being interrupted may be what is ending the servers. */
export const MAX_EXPORT_TRIES = 3;

/** Outside catalogs. Every FE reads them all again when one changes. */
export const MAX_OUTSIDE_CATALOGS = 1000;

/** Characters of a catalog's comment, and of its properties, which may hold a keytab. */
export const MAX_CATALOG_DEFINITION_LENGTH = 128 * 1024;

/** Bytes of one reply of an outside catalog, such as a table's metadata. A BE's event loop parses it in one step. */
export const MAX_CATALOG_REPLY_BYTES = 8 * 1024 * 1024;

/** Databases or tables that an outside catalog lists at once. */
export const MAX_CATALOG_NAMES = 100_000;

/** Bytes of one Iceberg manifest or manifest list, which is read whole. Writers aim at 8 MiB. */
export const MAX_MANIFEST_BYTES = 64 * 1024 * 1024;

/** Data and delete files in a snapshot of an outside table: some 50 TB. An FE holds about 2 KB for each. */
export const MAX_LAKE_FILES = 100_000;

/** Bytes of those files' names, partitions and bounds. */
export const MAX_LAKE_LISTING_BYTES = 128 * 1024 * 1024;

/** Bytes of the delete vectors of such a snapshot: a bit for each of a billion rows. */
export const MAX_LAKE_DELETE_BYTES = 128 * 1024 * 1024;

/** Characters of a path with wildcards; S3's own limit for a key. */
export const MAX_KEY_PATTERN_LENGTH = 1024;

/** NameNodes of one HDFS location, which a request may try in turn. Hadoop advises at most five. */
export const MAX_NAME_NODES = 8;

/** A keytab in a statement travels in each fragment. One principal's takes a few hundred bytes. */
export const MAX_KEYTAB_BYTES = 16 * 1024;

/** Column chunks that one warm-up moves: a few hundred gigabytes, for a list of about 500 MB on the FE. */
export const MAX_WARM_UP_CHUNKS = 1_000_000;

/** Statements that write in one transaction. The FE holds what each did, and the commit takes them all at once. */
export const MAX_TRANSACTION_WRITES = 10_000;

export const MAX_SAVEPOINTS = 10_000;

/** Rows of SHOW HISTORY, which the FE makes whole. information_schema.table_history has them all. */
export const MAX_LISTED_VERSIONS = 10_000;

/** Unfinished warm-up jobs, and as many that have ended. Each unfinished one is looked at twice a second. */
export const MAX_WARM_UP_JOBS = 500;

/** Workload groups in one compute group. Every heartbeat carries them all, and Doris allows 15. */
export const MAX_WORKLOAD_GROUPS = 512;

/** Classifiers in one compute group. Each query is held against them all. */
export const MAX_CLASSIFIERS = 4096;

/** Snapshots in a published table's metadata, which every load of it carries. */
export const MAX_ICEBERG_SNAPSHOTS = 100;

/** Columns with bounds in a published table's manifests, besides those that order its files. It is Iceberg's own default. */
export const MAX_ICEBERG_BOUNDED_COLUMNS = 100;

/** How long a load of a published table waits for files to be rewritten. Clients give up after a minute or more. */
export const ICEBERG_REWRITE_WAIT_MS = 30_000;

/** The life of a token of the Iceberg catalog. Clients get a new one by themselves. */
export const ICEBERG_TOKEN_MS = 3_600_000;

/** What the console takes of a result. It all passes through the FE's event loop, and more is not read by eye. */
export const CONSOLE_RESULT = { rows: 1000, valueCharacters: 65_536, characters: 1_000_000 } as const;

/** The same, when the user asks for more to put in a spreadsheet. The browser holds it whole. */
export const CONSOLE_LONG_RESULT = { ...CONSOLE_RESULT, rows: 100_000, characters: 50_000_000 } as const;

/** How long a script runs on with no page asking after it: enough for a reload, or a short loss of the network. */
export const CONSOLE_RUN_ALONE_MS = 30_000;

/** What the console shows of a listing that it polls: every workload group of twenty full compute groups. */
export const CONSOLE_VIEW = { rows: 10_240, valueCharacters: 2048, characters: 4_000_000 } as const;

/** Bytes of one request from the console's SQL box, whose text is typed or pasted. */
export const MAX_CONSOLE_SQL_BYTES = 1024 * 1024;

/** Statements that the SQL box runs at a time. Each has its own part of the reply and of the page. */
export const MAX_CONSOLE_STATEMENTS = 1000;

/** Browsers in which one account is logged in to an FE. A further login ends the oldest. */
export const MAX_CONSOLE_LOGINS = 16;

/** Tabs of one login whose SQL boxes keep their USE and SET. With the above, fewer than a user's 100 connections. */
export const MAX_CONSOLE_BOXES = 6;

/** How long a login to the console lasts: a working day. */
export const CONSOLE_LOGIN_MS = 12 * 3_600_000;
