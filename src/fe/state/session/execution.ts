import type { InlineFile } from '../../catalog/inline-files.ts';
import type { Constant } from '../../sql/bind-context.ts';
import type { Access } from '../access/access.ts';
import type { Activity } from '../admission/activity.ts';
import type { Session } from './session.ts';
import type { Variables } from './variables.ts';

/** The values of one execution of one statement. The catalog was refreshed just before it began. */
export interface Execution {
  readonly session: Session;
  readonly access: Access;
  /** The session's values, with the statement's SET_VAR hints applied. */
  readonly variables: Variables;
  readonly globals: Variables;
  /** The values of a prepared statement's placeholders. */
  readonly parameters: readonly Constant[];
  /** Whether those are literals of its text, as they are once its shape has recurred. */
  readonly areLiterals?: boolean;
  readonly queryId: string;
  readonly startedAtMs: number;
  readonly activity: Activity;
  /** Aborted by KILL, the timeout, a closed socket or the statement's end. Its reason is the error to throw. */
  readonly signal: AbortSignal;
  /** For a group commit: files of up to `maxBytes` are put in `files`, by key, and not uploaded. */
  readonly inline?: { maxBytes: number; files: Map<string, InlineFile> };
}
