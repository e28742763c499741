/** Changes of definitions. Each makes things under new names and drops them, so whatever remembers a name grows. */
import { messageOf } from '../../src/common/errors.ts';
import type { Actor } from './actor.ts';
import { COMPUTE_GROUP } from './rig.ts';

/** Each has a user of the same name. */
export const TENANTS = ['acme', 'globex'];

export function createTenant(name: string): string[] {
  return [
    `CREATE TENANT IF NOT EXISTS ${name} PROPERTIES ('max_concurrency' = '2', 'max_queue_size' = '20')`,
    `GRANT USAGE_PRIV ON COMPUTE GROUP ${COMPUTE_GROUP} TO ROLE ${name}`,
    `GRANT SELECT_PRIV ON bench.* TO ROLE ${name}`,
    `CREATE USER IF NOT EXISTS ${name}`,
    `GRANT TENANT ${name} TO ${name}`,
  ];
}

const CHANGES: Record<string, (name: string, actor: Actor) => string[]> = {
  'ALTER TABLE': (name) => [
    `ALTER TABLE ledger ADD COLUMN ${name} INT DEFAULT '7' AFTER n`,
    `ALTER TABLE ledger RENAME COLUMN ${name} TO ${name}_renamed`,
    `SELECT SUM(${name}_renamed) FROM ledger`,
    `ALTER TABLE ledger DROP COLUMN ${name}_renamed`,
  ],
  'Short-lived table': (name) => [
    `CREATE TABLE IF NOT EXISTS ${name} AS SELECT * FROM events WHERE region = 45`,
    `INSERT OVERWRITE TABLE ${name} SELECT * FROM ${name} WHERE quantity > 9`,
    `SELECT COUNT(DISTINCT shop) FROM ${name}`,
    `DROP TABLE IF EXISTS ${name}`,
  ],
  'Short-lived workload group': (name, actor) => [
    `CREATE WORKLOAD GROUP IF NOT EXISTS ${name} PROPERTIES ('cpu_weight' = '${actor.pick([1, 10, 100])}')`,
    `SELECT /*+ SET_VAR(workload_group = '${name}', disable_file_cache = true) */ SUM(price) FROM events`,
    `DROP WORKLOAD GROUP IF EXISTS ${name}`,
  ],
  'Short-lived tenant': (name) => [
    ...createTenant(name),
    `DROP USER IF EXISTS ${name}`,
    `DROP TENANT IF EXISTS ${name}`,
  ],
  'ALTER of a workload group': (_, actor) => [
    `ALTER TENANT ${actor.pick(TENANTS)} PROPERTIES ('max_concurrency' = '${actor.pick([1, 2, 8])}',
      'cpu_quota' = '${actor.pick([5, 10, 40])}', 'max_cpu_percent' = '${actor.pick([30, 100])}',
      'memory_quota' = '${actor.pick([20, 70])}', 'soft_memory_limit' = '${actor.pick([true, false])}')`,
    `ALTER WORKLOAD GROUP normal PROPERTIES ('cpu_weight' = '${actor.pick([5, 10, 50])}')`,
  ],
  'Compaction, clean-up and SHOW': () => ['ADMIN COMPACT TABLE ledger', 'ADMIN CLEAN TRASH', 'SHOW FULL PROCESSLIST'],
};

/** What a repeated ALTER TABLE says when the attempt whose answer was lost took effect. */
const ALREADY_DONE = /^(Duplicate|Unknown) column/;

export async function changeSomething(actor: Actor, serial: number): Promise<void> {
  const [kind, statements] = actor.pick(Object.entries(CHANGES));
  for (const sql of statements(`temporary_${serial}`, actor)) {
    let attempts = 0;
    await actor.insist(kind, (client) => {
      const repeated = attempts++ > 0;
      return client
        .rows(sql)
        .catch((error) => (repeated && ALREADY_DONE.test(messageOf(error))) || Promise.reject(error));
    });
  }
}
