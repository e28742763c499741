import {
  acceptCompletion,
  autocompletion,
  closeCompletion,
  moveCompletionSelection,
  selectedCompletionIndex,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { MySQL, SQLDialect } from '@codemirror/lang-sql';
import { bracketMatching } from '@codemirror/language';
import { Prec, StateEffect, StateField } from '@codemirror/state';
import {
  type Command,
  Decoration,
  type DecorationSet,
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  keymap,
  lineNumbers,
  placeholder,
} from '@codemirror/view';
import { type Span, splitScript } from '../../../fe/sql/split-script.ts';
import { complete, type Names } from './completion.ts';
import { LOOK } from './look.ts';

/** Those of the grammar, which the build puts here. */
declare const SQL_KEYWORDS: string[];

export type Action = 'run' | 'run one' | 'profile';

/** Part of the editor's text, and where it starts. */
export interface Excerpt {
  text: string;
  from: number;
  line: number;
}

export interface EditorOptions {
  text: string;
  names(): Names;
  onAction(action: Action): void;
  onEdit(text: string): void;
  onSelect(hasSelection: boolean): void;
}

const DIALECT = SQLDialect.define({
  ...MySQL.spec,
  keywords: SQL_KEYWORDS.join(' ').toLowerCase(),
  builtin: '',
  backslashEscapes: true,
});

const setMarks = StateEffect.define<DecorationSet>();
const MARKS = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? (docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

/** Enter takes only a completion that has been chosen, so that it still ends a line. Tab takes the first. */
const acceptFirst: Command = (view) =>
  (selectedCompletionIndex(view.state) !== null || moveCompletionSelection(true)(view)) && acceptCompletion(view);

/** Left to itself, Chromium carries the selection's look over in a style attribute, which the page's policy forbids. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  if (inputType !== 'insertText' || data === null || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
  return true;
}

export class Editor {
  readonly #view: EditorView;

  constructor(host: HTMLElement, options: EditorOptions) {
    const onKey = (event: KeyboardEvent, view: EditorView): boolean => {
      const isCommand = event.ctrlKey || event.metaKey;
      if (event.key !== 'Enter' || !(isCommand || event.altKey)) return false;
      closeCompletion(view);
      // A key that is held down would run an INSERT again and again.
      if (!event.repeat) options.onAction(isCommand ? (event.shiftKey ? 'profile' : 'run') : 'run one');
      return true;
    };
    this.#view = new EditorView({
      // In a shadow root CodeMirror adopts its styles. Elsewhere it adds a <style>, which the page's policy forbids.
      parent: host.attachShadow({ mode: 'open' }),
      doc: options.text,
      extensions: [
        [LOOK, MARKS, DIALECT, lineNumbers(), highlightActiveLineGutter(), drawSelection(), bracketMatching()],
        [history(), placeholder('SHOW DATABASES'), EditorView.lineWrapping],
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
        Prec.highest(EditorView.domEventHandlers({ keydown: onKey, beforeinput: typeOverSelection })),
        keymap.of([{ key: 'Tab', run: acceptFirst }, ...defaultKeymap, ...historyKeymap]),
        autocompletion({
          override: [(context) => complete(context, options.names(), SQL_KEYWORDS)],
          selectOnOpen: false,
          interactionDelay: 0,
          icons: false,
        }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) options.onEdit(state.doc.toString());
          options.onSelect(!state.selection.main.empty);
        }),
      ],
    });
  }

  /** The selection. Without one, all of the text or the statement at the cursor. */
  excerpt(otherwise: 'all' | 'statement'): Excerpt {
    const { doc, selection } = this.#view.state;
    const { from, to } = selection.main.empty
      ? (otherwise === 'statement' && this.#statementAt(selection.main.head)) || { from: 0, to: doc.length }
      : selection.main;
    return { text: doc.sliceString(from, to), from, line: doc.lineAt(from).number };
  }

  insert(text: string): void {
    this.#view.dispatch(this.#view.state.replaceSelection(text), { scrollIntoView: true });
    this.focus();
  }

  /** Marks a statement that failed, and the `place` in it, unless its text has been edited since. */
  mark({ text, from }: Excerpt, place: Span | undefined): void {
    if (this.#view.state.sliceDoc(from, from + text.length) !== text) return;
    const marks = [Decoration.mark({ class: 'failed-statement' }).range(from, from + text.length)];
    if (place) marks.push(Decoration.mark({ class: 'failed-place' }).range(from + place.from, from + place.to));
    const reveal = EditorView.scrollIntoView(from + (place?.from ?? 0));
    this.#view.dispatch({ effects: [setMarks.of(Decoration.set(marks, true)), reveal] });
  }

  unmark(): void {
    this.#view.dispatch({ effects: setMarks.of(Decoration.none) });
  }

  focus(): void {
    this.#view.focus();
  }

  destroy(): void {
    this.#view.destroy();
  }

  #statementAt(position: number): Span | undefined {
    const spans = splitScript(this.#view.state.doc.toString());
    return spans.findLast(({ from }) => from <= position) ?? spans[0];
  }
}
