import { LRUCache } from 'lru-cache';
import type { Failure, ScriptReply } from '../../../common/console-api.ts';
import { MAX_CONSOLE_BOXES } from '../../../common/limits.ts';
import type { Session } from '../../state/session/session.ts';

type Settings = Pick<Session, 'database' | 'computeGroup' | 'variables' | 'userVariables' | 'nextTransaction'>;

const FORGOTTEN: Failure = {
  code: 'INVALID',
  message: "Nothing was run: this tab's USE and SET have made way for those of other tabs. Its next run starts afresh",
};

/** What the SQL boxes of one login have set. Each tab has its own, or a USE in one would misdirect a DROP in another. */
export class SqlBoxes {
  readonly #settings = new LRUCache<number, Settings>({ max: MAX_CONSOLE_BOXES });
  #lastId = 0;

  /** Without an id, it is a new box. */
  async runIn(givenId: number | undefined, session: Session, run: () => Promise<ScriptReply>): Promise<ScriptReply> {
    if (givenId !== undefined && !this.#settings.has(givenId)) return { results: [], failure: FORGOTTEN };
    const id = givenId ?? ++this.#lastId;
    Object.assign(session, this.#settings.get(id));
    const reply = await run();
    const { database, computeGroup, variables, userVariables, nextTransaction } = session;
    this.#settings.set(id, { database, computeGroup, variables, userVariables, nextTransaction });
    return { ...reply, box: { id, database } };
  }
}
