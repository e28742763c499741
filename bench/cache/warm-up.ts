import { rowsOf } from '../../test/cache/helpers.ts';
import { waitFor } from '../../test/support/wait.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { figure } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';
import { expectedAnswers, QUERIES } from './data.ts';
import { type Rig, type Scenario, withRig } from './rig.ts';

const WARM_RUNS = 7;
const SQL = QUERIES[1]?.sql ?? '';

/** Gives the bytes that came from peers. */
async function runJob({ cluster }: Rig): Promise<number> {
  const [started] = await cluster.query('WARM UP COMPUTE GROUP bi WITH COMPUTE GROUP etl');
  const ended = await waitFor('the warm-up', async () => {
    const [job] = await cluster.query(`SHOW WARM UP JOB WHERE id = ${started?.JobId}`);
    return job?.FinishTime ? job : undefined;
  });
  if (ended.Status !== 'FINISHED') throw new Error(`The warm-up failed: ${ended.ErrMsg}`);
  return ended.BytesFromPeers;
}

export const warmUp: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'etl' }] }, async (rig) => {
    const [answer = []] = await expectedAnswers(await rig.loadEvents('events', quick ? 2_000_000 : 10_000_000), [SQL]);
    await rowsOf(await rig.connect('etl'), SQL);
    const target = await rig.cluster.addBackend('bi');
    const bi = await rig.connect('bi');
    const timeQuery = async (): Promise<number> => {
      let rows: unknown[][] = [];
      const elapsedMs = await timeMs(async () => (rows = await rowsOf(bi, SQL)));
      assertSameAnswer(SQL, rows, answer);
      return elapsedMs;
    };

    const trials: Record<'jobMs' | 'bytes' | 'firstMs' | 'warmMs' | 'requests', number>[] = [];
    while (trials.length < (quick ? 2 : 6)) {
      await rig.clearCaches([target]);
      await rig.store();
      let bytes = 0;
      const jobMs = await timeMs(async () => (bytes = await runJob(rig)));
      const firstMs = await timeQuery();
      const warm: number[] = [];
      while (warm.length < WARM_RUNS) warm.push(await timeQuery());
      trials.push({ jobMs, bytes, firstMs, warmMs: median(warm), requests: (await rig.store()).requests });
    }

    const requests = trials.reduce((sum, trial) => sum + trial.requests, 0);
    const firstQuery = (what: string, some: typeof trials) => {
      const [firstMs, warmMs] = [median(some.map((it) => it.firstMs)), median(some.map((it) => it.warmMs))];
      const measured = `${(firstMs / warmMs).toFixed(2)}x: ${figure(firstMs)} ms against ${figure(warmMs)} ms warm`;
      return { what, measured, target: '1.2x', met: firstMs <= 1.2 * warmMs };
    };
    const copied = `${figure((trials[0]?.bytes ?? 0) / 1e6)} MB in ${figure(median(trials.map((it) => it.jobMs)))} ms`;
    return [
      { what: 'Group-to-group warm-up', measured: copied },
      {
        what: 'Store requests by it and the queries after it',
        measured: `${requests}`,
        target: '0',
        met: requests === 0,
      },
      firstQuery('First query after it', trials.slice(1)),
      firstQuery('The same, on a BE that has never run a query', trials.slice(0, 1)),
    ];
  });
