import { LRUCache } from 'lru-cache';
import type { Failure, RunReply, RunRequest, ScriptEnd } from '../../../common/console-api.ts';
import { MAX_CONSOLE_BOXES } from '../../../common/limits.ts';
import type { Session } from '../../state/session/session.ts';
import { failureOf } from './failure.ts';
import { ScriptRun } from './script-run.ts';

type Settings = Pick<Session, 'database' | 'computeGroup' | 'variables' | 'userVariables' | 'nextTransaction'>;

interface Box {
  run: ScriptRun;
  /** While the script runs, its session itself. */
  settings?: Settings;
}

/** Opens a session, has `enter` prepare it, and runs the script there. */
export type Start = (run: ScriptRun, enter: (session: Session) => void) => Promise<ScriptEnd>;

const FORGOTTEN: Failure = {
  code: 'INVALID',
  message: "Nothing was run: this tab's USE and SET have gone to other tabs. Its next run starts afresh",
};
const NEVER_CAME: Failure = { code: 'UNAVAILABLE', message: 'Nothing was run: the request did not reach the FE' };
const NO_RECORD: Failure = { code: 'UNAVAILABLE', message: 'The FE has no record of this run' };

function settingsOf({ database, computeGroup, variables, userVariables, nextTransaction }: Settings): Settings {
  return { database, computeGroup, variables, userVariables, nextTransaction };
}

/**
 * The latest run of each of a login's tabs, by the id that the page gave it. A run takes over the USE and SET of the one
 * that it names, and of no other: so it starts in the database that its page shows, or not at all.
 */
export class SqlBoxes {
  readonly #boxes = new LRUCache<string, Box>({ max: MAX_CONSOLE_BOXES, dispose: ({ run }) => run.abandon() });

  /** An id starts a run once, however often the request comes. */
  async follow({ id, after, seen, cancel }: RunRequest, start?: Start): Promise<RunReply> {
    const box = this.#boxes.get(id) ?? this.#open(id, after, start);
    const { run } = box;
    if (cancel) run.cancel('It was cancelled');
    await run.wait(seen);
    const { database, computeGroup } = box.settings ?? {};
    return { parts: run.partsAfter(seen), end: run.end, place: { database, computeGroup: computeGroup?.name } };
  }

  /** Ends the scripts that still run. */
  close(): void {
    this.#boxes.clear();
  }

  /** With no script, it only takes the id, so that a request that is still on its way runs nothing. */
  #open(id: string, after: string | undefined, start: Start | undefined): Box {
    const earlier = after === undefined ? undefined : this.#boxes.get(after);
    const box: Box = { run: new ScriptRun() };
    if (after !== undefined && earlier?.run.end) {
      box.settings = earlier.settings;
      this.#boxes.delete(after);
    }
    this.#boxes.set(id, box);
    if (!start) box.run.finish(earlier ? { failure: NEVER_CAME } : { failure: NO_RECORD, isUnknown: true });
    else if (after !== undefined && !earlier?.run.end) box.run.finish({ failure: FORGOTTEN });
    else void this.#run(box, start);
    return box;
  }

  async #run(box: Box, start: Start): Promise<void> {
    const enter = (session: Session): void => {
      box.settings = Object.assign(session, box.settings);
    };
    const end = await start(box.run, enter).catch((error: unknown) => ({ failure: failureOf(error) }));
    box.settings &&= settingsOf(box.settings);
    box.run.finish(end);
  }
}
