/** MODEL_SECONDS=300 makes it run for longer. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Actor, Troupe } from '../../bench/soak/actor.ts';
import { ChangingTables } from '../../bench/soak/changing-tables.ts';
import { inflictFault, KILLS } from '../../bench/soak/faults.ts';
import { Journal } from '../../bench/soak/journal.ts';
import { startCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';
import { SEEDS } from '../support/seeds.ts';
import { waitFor } from '../support/wait.ts';

const RUN_MS = Number(process.env.MODEL_SECONDS ?? 30) * 1000;
const PAUSE_MS = 150;
const BETWEEN_KILLS_MS = 3000;

test.for(SEEDS)(
  'no key comes twice, no update is lost and no transaction is seen in part, under kill -9; seed %i',
  { timeout: RUN_MS + 240_000 },
  async (seed) => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const frontendFlags = ['--catalog', await postgres.createDatabase('model')];
    const cluster = await startCluster({ backends: ['pool', 'pool'], frontendFlags });
    onTestFinished(() => cluster.stop());
    const victims = { frontend: await cluster.addFrontend(), backends: cluster.backends };
    await cluster.query('CREATE DATABASE bench; SET GLOBAL catalog_trash_expire_second = 0');
    const tables = new ChangingTables();
    await tables.create(cluster);

    const journal = new Journal();
    const end = new AbortController();
    const run = { rig: { cluster, victims }, journal, signal: end.signal };
    const expired = () => cluster.frontend.metric('bulkhead_fe_expired_partitions_total');
    const hasMetAll = async () =>
      KILLS.every(({ name }) => journal.counts.has(name)) && tables.bank.committed > 0 && (await expired()) > 0;
    const troupe = new Troupe(run, seed);
    await Promise.all([
      ...tables.roles.map(([pauses, step]) => troupe.act(pauses * PAUSE_MS, step)),
      troupe.act(BETWEEN_KILLS_MS, (actor, serial) => inflictFault(KILLS, actor, serial)),
      // A busy machine needs longer. If that is not enough, the checks below say what is missing.
      sleep(RUN_MS)
        .then(() => waitFor('every kind of event', hasMetAll))
        .catch(() => {})
        .finally(() => end.abort()),
    ]);
    const auditor = new Actor(run, seed);
    await auditor.insist('Last count', async (client) => {
      await client.rows('ADMIN CLEAN TRASH');
      return tables.checkAll(auditor, client);
    });
    journal.noteErrorsLogged(cluster);

    const { committed, conflicts } = tables.bank;
    journal.log(JSON.stringify({ committed, conflicts, ...Object.fromEntries(journal.counts) }));
    expect([...journal.problems].filter(([, count]) => count > 0)).toEqual([]);
    expect(committed).toBeGreaterThan(0);
    expect(await expired()).toBeGreaterThan(0);
    for (const { name } of KILLS) expect(journal.counts.has(name), name).toBe(true);
  },
);
