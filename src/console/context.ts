import { createContext, type JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { Live } from './live.ts';

/** What the shell gives to every page and dialog. */
export interface Console extends Live {
  /** Shows a dialog, or with no argument closes it. */
  open(dialog?: JSX.Element): void;
  /** Tells the user that a statement has run, and reads the views again. */
  announce(message: string): void;
}

export const ConsoleContext = createContext<Console | undefined>(undefined);

export const useConsole = (): Console => useContext(ConsoleContext) as Console;
