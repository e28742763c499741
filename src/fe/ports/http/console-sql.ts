/** The two ways in which the console runs SQL: as a run that the SQL page follows, and within one request. */
import type { RunRequest, ScriptReply, ScriptRequest, StatementReply } from '../../../common/console-api.ts';
import { CONSOLE_LONG_RESULT, CONSOLE_RESULT, CONSOLE_VIEW } from '../../../common/limits.ts';
import type { Client } from '../../statements/client.ts';
import { runScript } from './console-script.ts';
import type { Start } from './sql-boxes.ts';

/** Gives `work` a session of the caller's, for as long as it takes. */
export type WithClient = <T>(work: (client: Client) => Promise<T>) => Promise<T>;

/** Each result has an allowance of its own, since the page takes them one after another. */
export function starterOf(script: NonNullable<RunRequest['script']>, withClient: WithClient): Start {
  return (run, enter) =>
    withClient((client) => {
      enter(client.session);
      return runScript(client, script, {
        signal: run.signal,
        allowance: () => ({ ...(script.isLong ? CONSOLE_LONG_RESULT : CONSOLE_RESULT) }),
        add: (result) => run.add(result),
        addRows: (rows) => run.add(rows),
        catchUp: (signal) => run.catchUp(signal),
      });
    });
}

/** The results share one allowance, as they do one reply. `gone` says that nobody waits for it. */
export async function runAtOnce(client: Client, request: ScriptRequest, gone: AbortSignal): Promise<ScriptReply> {
  const allowance = { ...(request.mode === 'listing' ? CONSOLE_VIEW : CONSOLE_RESULT) };
  const results: StatementReply[] = [];
  const add = (result: StatementReply): void => void results.push(result);
  return { results, ...(await runScript(client, request, { signal: gone, allowance: () => allowance, add })) };
}
