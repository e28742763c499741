import { copyFile, readdir, readFile, rm, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import { messageOf } from '../../src/common/errors.ts';
import { rowsOf } from '../../test/cache/helpers.ts';
import type { BackendProcess } from '../../test/support/cluster.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { seededRandom } from '../support/random.ts';
import { progress } from '../support/report.ts';
import { expectedAnswers, QUERIES } from './data.ts';
import { type Finding, type Scenario, withRig } from './rig.ts';

const SQL = QUERIES.map(({ sql }) => sql);
const ROWS = 2_000_000;
const FAILURE_RATE = 0.1;

const random = seededRandom(66);
const below = (limit: number): number => Math.floor(random() * limit);

class Tally {
  #queries = 0;
  #wrong = 0;
  #failed = 0;
  readonly #answers: unknown[][][];

  constructor(answers: unknown[][][]) {
    this.#answers = answers;
  }

  async runAll(connection: Connection): Promise<void> {
    for (const [index, sql] of SQL.entries()) {
      this.#queries++;
      let answered = false;
      try {
        const rows = await rowsOf(connection, sql);
        answered = true;
        assertSameAnswer(sql, rows, this.#answers[index] ?? []);
      } catch (error) {
        progress(messageOf(error));
        if (answered) this.#wrong++;
        else this.#failed++;
      }
    }
  }

  finding(what: string, note: string): Finding {
    const measured = `${this.#wrong} wrong and ${this.#failed} failed in ${this.#queries} queries; ${note}`;
    return { what, measured, target: '0 and 0', met: this.#wrong + this.#failed === 0 };
  }
}

/** The table is loaded under the same faults. */
export const storeFaults: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'a' }] }, async (rig) => {
    await rig.store({ failureRate: FAILURE_RATE });
    const tally = new Tally(await expectedAnswers(await rig.loadEvents('events', ROWS), SQL));
    const connections = [await rig.connect('a'), await rig.connect('a')];
    for (let round = 0; round < (quick ? 5 : 50); round++) {
      await rig.clearCaches();
      await Promise.all(connections.map((connection) => tally.runAll(connection)));
    }
    const { faults, requests } = await rig.store();
    const what = '10% of store requests throttled, failed, reset or cut short';
    return [tally.finding(what, `${faults} faults in ${requests} requests`)];
  });

const DAMAGES: ((path: string, data: Buffer, other: string) => Promise<void>)[] = [
  (path, data) => {
    const at = below(data.length);
    return writeFile(path, data.fill((data[at] ?? 0) ^ (1 << below(8)), at, at + 1));
  },
  (path, data) => writeFile(path, data.fill(0, below(data.length))),
  (path, data) => truncate(path, below(data.length)),
  (path, data) => writeFile(path, data.fill('0', 3, 4)),
  (path) => rm(path),
  (path, _, other) => copyFile(other, path),
];

async function damage(backend: BackendProcess): Promise<void> {
  const folder = join(backend.dataDir, 'cache');
  const paths = (await readdir(join(folder, 'blocks'))).map((name) => join(folder, 'blocks', name));
  for (const path of [...paths, join(folder, 'index.gz')].filter(() => random() < 0.15)) {
    // A running BE may evict a file meanwhile.
    await readFile(path)
      .then((data) => DAMAGES[below(DAMAGES.length)]?.(path, data, paths[below(paths.length)] ?? path))
      .catch(() => {});
  }
}

/** Each round damages both BEs' files, kills one while it is refetching them, and starts it again. */
export const cacheFaults: Scenario = ({ quick }) => {
  const backend = { group: 'a', flags: ['--cache-size', '24MB', '--cache-memory', '1MB'] };
  return withRig({ backends: [backend, backend] }, async (rig) => {
    const { cluster } = rig;
    const tally = new Tally(await expectedAnswers(await rig.loadEvents('events', ROWS), SQL));
    const connection = await rig.connect('a');
    const rounds = quick ? 8 : 100;
    let found = 0;
    await tally.runAll(connection);
    for (let round = 0; round < rounds; round++) {
      const victim = cluster.backends[round % 2] as BackendProcess;
      await Promise.all(cluster.backends.map(damage));
      const querying = tally.runAll(connection);
      await sleep(below(300));
      found += await victim.metric('bulkhead_cache_corruptions_total');
      await victim.kill();
      await damage(victim);
      await Promise.all([querying, victim.start()]);
      await cluster.waitForBackend(victim);
      await tally.runAll(connection);
    }
    return [tally.finding(`${rounds} rounds of cache damage and kill -9, on two BEs`, `${found} damaged files met`)];
  });
};
