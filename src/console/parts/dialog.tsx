import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useConsole } from '../context.ts';
import { Problem } from './notes.tsx';

interface DialogProps {
  title: string;
  /** Besides Close. */
  buttons: ComponentChildren;
  /** It stays in view with the buttons. */
  problem?: string;
  onSubmit?(form: HTMLFormElement, close: () => void): void;
  children: ComponentChildren;
}

export function Dialog({ title, buttons, problem, onSubmit, children }: DialogProps): JSX.Element {
  const { open } = useConsole();
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  // The element's own close event comes a frame later, and would undo an opening in between.
  const close = (): void => {
    if (!dialog.current) return;
    dialog.current.close();
    open();
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit?.(event.currentTarget as HTMLFormElement, close);
  };
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onCancel={close}>
      <form onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <footer>
          {problem && <Problem message={problem} />}
          <button type="button" onClick={close}>
            Close
          </button>
          {buttons}
        </footer>
      </form>
    </dialog>
  );
}
