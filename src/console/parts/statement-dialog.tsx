import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ScriptReply } from '../../common/console-api.ts';
import type { BulkheadError } from '../../common/errors.ts';
import { redactSql } from '../../fe/state/session/redact.ts';
import { call, NoAnswer } from '../api.ts';
import { useConsole } from '../context.ts';
import { Dialog } from './dialog.tsx';
import { FieldProblem, fieldBlamedBy } from './field.tsx';

interface StatementDialogProps {
  title: string;
  /** The text of the button that runs them. */
  verb: string;
  statements: readonly string[];
  /** What to say once they have run. */
  done: string;
  isDestructive?: boolean;
  children?: ComponentChildren;
}

function describeFailure({ results, failure, isUnknown }: ScriptReply): string {
  const partly = results.length > 0 ? `Statement ${results.length + 1} failed, after those before it had run. ` : '';
  return `${partly}${failure?.message}${isUnknown ? '. Whether the change was made is unknown' : ''}`;
}

/** Every change that the console makes is SQL, which this shows before it runs. */
export function StatementDialog(props: StatementDialogProps): JSX.Element {
  const { announce } = useConsole();
  const [failed, setFailed] = useState<{ sql: string; message: string; fieldId?: string }>();
  const [isRunning, setRunning] = useState(false);
  // Unlike state, this is set before the next click.
  const isSent = useRef(false);
  const sql = props.statements.map((statement) => `${statement};`).join('\n');
  // Once the form has been edited, what was wrong with a field may be wrong no longer.
  const problem = failed?.fieldId && failed.sql !== sql ? undefined : failed;

  const submit = async (form: HTMLFormElement, close: () => void): Promise<void> => {
    if (isSent.current) return;
    isSent.current = true;
    setRunning(true);
    setFailed(undefined);
    const reply = await call('sql', { sql, mode: 'form' }).catch(
      (failure: BulkheadError): ScriptReply => ({ results: [], failure, isUnknown: failure instanceof NoAnswer }),
    );
    if (!reply.failure) {
      close();
      return announce([props.done, ...reply.results.flatMap(({ info }) => info || [])].join(' '));
    }
    isSent.current = false;
    setRunning(false);
    const field = reply.results.length === 0 ? fieldBlamedBy(reply.failure.message, form) : undefined;
    field?.focus();
    setFailed({ sql, message: describeFailure(reply), fieldId: field?.id });
  };
  const button = (
    <button type="submit" class={props.isDestructive ? 'danger' : 'primary'} disabled={!sql} aria-busy={isRunning}>
      {props.verb}
    </button>
  );
  return (
    <Dialog
      title={props.title}
      buttons={button}
      problem={problem?.fieldId ? undefined : problem?.message}
      onSubmit={submit}
    >
      <FieldProblem.Provider value={problem}>{props.children}</FieldProblem.Provider>
      {sql && <pre class="statement">{redactSql(sql)}</pre>}
    </Dialog>
  );
}

/** `subject` tells the buttons of a table's rows apart, for those who do not see the row. */
export function DialogButton(props: {
  text: string;
  subject?: string;
  dialog: JSX.Element;
  isPrimary?: boolean;
}): JSX.Element {
  const { open } = useConsole();
  const { text, subject, dialog, isPrimary } = props;
  return (
    <button
      type="button"
      class={isPrimary ? 'primary' : 'small'}
      aria-label={subject && `${text} ${subject}`}
      onClick={() => open(dialog)}
    >
      {text}
    </button>
  );
}
