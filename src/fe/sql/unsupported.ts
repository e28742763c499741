/** Statements of Doris, StarRocks and MySQL that Bulkhead lacks. They are turned down by name and not as bad syntax. */
import { BulkheadError } from '../../common/errors.ts';

/** How each starts, and what to do instead. A blank stands for any blanks. */
const STATEMENTS: [start: string, advice?: string][] = [
  ['SHOW PROC', 'use SHOW BACKENDS, SHOW FRONTENDS or SHOW PROCESSLIST'],
  ['SHOW (FULL |GLOBAL )*FUNCTIONS', 'there are only built-in ones: SHOW BUILTIN FUNCTIONS'],
  ['SHOW (ALTER|BUILD INDEX)', 'ALTER TABLE has finished when it returns'],
  ['SHOW (TABLE|COLUMN|PARTITION) STATS|SHOW (ANALYZE|STATS)|DROP STATS', 'every load records its own statistics'],
  [
    'SHOW (QUERY |LOAD )?PROFILE(S|LIST)?',
    "use SHOW QUERY PROFILE 'id', with an id from information_schema.recent_queries",
  ],
  ['SHOW (USERS|PRIVILEGES)', 'use SHOW ALL GRANTS'],
  ['SHOW (TRANSACTION|LAST INSERT)', 'use SHOW LOAD'],
  ['(ADMIN )?(SHOW|SET) (ALL )?(FRONTENDS?|BACKEND) CONFIG', 'use SHOW VARIABLES and SET GLOBAL'],
  ['SHOW (TABLETS?|REPLICA|BROKERS?|RESOURCES|REPOSITORIES|SNAPSHOT|BACKUP|RESTORE|DELETE|TRASH|VIEW)'],
  ['SHOW (JOBS?|TASKS?)', 'read information_schema.tasks and task_runs'],
  ['SHOW (DATA (SKEW|TYPES)|CATALOG RECYCLE BIN|STORAGE VAULTS?|OPEN TABLES|MASTER|SLAVE|BINARY LOGS)'],
  ['(CREATE|ALTER|DROP) (STORAGE VAULT|WORKLOAD POLICY|SQL_BLOCK_RULE|REPOSITORY|RESOURCE(?! GROUP))'],
  ['ALTER (ROW|DATA MASK) POLICY', 'create the new policy, and then drop the old'],
  ['(CREATE|DROP) ((GLOBAL|AGGREGATE|ALIAS) )*FUNCTION|(CREATE|DROP) (PROCEDURE|TRIGGER|EVENT|PIPE)|CALL'],
  ['(EXPLAIN|DESC|DESCRIBE) (INSERT|DELETE|UPDATE|MERGE INTO)', 'explain its query alone'],
  ['EXPLAIN (COSTS|GRAPH|LOGICAL|PHYSICAL|SHAPE|MEMO|TREE|FORMAT|EXTENDED)', 'use EXPLAIN, with VERBOSE or ANALYZE'],
  ['ALTER (DATABASE|SCHEMA)'],
  ['RECOVER DATABASE', 'use RECOVER TABLE'],
  ['OPTIMIZE TABLE', 'use ADMIN COMPACT TABLE'],
  ['COPY INTO', 'use INSERT ... SELECT FROM S3()'],
  ['(CANCEL )?(BACKUP|RESTORE)'],
  ['LOCK TABLES?|XA', 'use BEGIN and COMMIT'],
  ['PREPARE|EXECUTE|DEALLOCATE', "use the driver's prepared statements"],
  ['(CREATE|ALTER|DROP|SHOW( CREATE)?) (SECURITY INTEGRATIONS?|GROUP PROVIDERS?)', 'start the FEs with --ldap-host'],
  ['SET (DEFAULT )?ROLE', "all of a user's roles are always active"],
  ['UNSET (GLOBAL |SESSION )?VARIABLE', 'use SET name = DEFAULT'],
  ['HELP|DO|FLUSH (TABLES|LOGS|STATUS)'],
];

const PATTERNS = STATEMENTS.map(([start, advice]) => ({
  pattern: new RegExp(`(?:${start.replaceAll(' ', '\\s{1,100}')})\\b`, 'iy'),
  advice,
}));

/** Throws if one of them starts at `offset`. */
export function refuseKnownStatement(input: string, offset: number): void {
  for (const { pattern, advice } of PATTERNS) {
    pattern.lastIndex = offset;
    const name = pattern.exec(input)?.[0].toUpperCase().replace(/\s+/g, ' ');
    if (name) throw new BulkheadError('NOT_SUPPORTED', `${name} is not supported${advice ? `; ${advice}` : ''}`);
  }
}
