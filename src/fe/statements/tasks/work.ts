/** What tasks do when they run. */
import { invalid } from '../../../common/errors.ts';
import type { Table } from '../../catalog/table.ts';
import type { TaskWork } from '../../jobs/tasks/job.ts';
import type { Task } from '../../jobs/tasks/spec.ts';
import type { Parsed, Statement } from '../../query/shapes.ts';
import { parseScript } from '../../sql/parse.ts';
import { requireWritable } from '../context.ts';
import { handlerOf } from '../families.ts';
import type { Services } from '../services.ts';
import { runInTransaction } from '../transactions/enclose.ts';
import { refreshView } from './view-refresh.ts';
import { isBehind, surveyView } from './view-survey.ts';

export function taskWork(services: Services): TaskWork {
  const viewOf = ({ stored }: Task): Table => {
    const view = services.databases.withId(stored.id);
    if (!view) throw invalid('The materialized view was dropped');
    return view;
  };
  return {
    async perform(task, run, execution) {
      const context = Object.assign(execution, { services });
      const { statement: stored, name, variables } = task.spec;
      requireWritable(context);
      if (!stored) {
        const refresh = () => refreshView(viewOf(task), task.spec, JSON.parse(run.request), context);
        return services.writes.retrying(viewOf(task), context, refresh);
      }
      const sql = stored.sealed ? await services.secrets.open(stored.sealed, name) : stored.sql;
      const { statement } = parseScript<Statement>(sql, variables.sql_mode)[0] as Parsed;
      const handler = handlerOf(statement);
      const result = await runInTransaction(handler, () => handler.run(statement, context), context);
      return { rows: result.kind === 'ok' ? result.affectedRows : undefined };
    },

    async inspect(task, execution) {
      const survey = await surveyView(viewOf(task), task.spec, Object.assign(execution, { services }));
      const { spec, progress, stored } = task;
      // Ids and revisions come from one counter.
      const isDeferred = spec.view?.isDeferred && progress.counts.SUCCESS === 0 && survey.changedAt < stored.id;
      return { isBehind: !isDeferred && isBehind(survey), tables: survey.tables };
    },
  };
}
