import type { JSX } from 'preact';
import type { Place } from '../../common/console-api.ts';
import { CONSOLE_LONG_RESULT, CONSOLE_RESULT } from '../../common/limits.ts';
import { bareDatabase, catalogOf } from '../../fe/sql/catalog-names.ts';
import { showCount } from '../format.ts';
import type { Action } from './editor/editor.ts';
import type { Runs } from './use-runs.ts';

interface ToolbarProps {
  runs: Runs;
  hasSelection: boolean;
  isLong: boolean;
  onLong(isLong: boolean): void;
  onAction(action: Action): void;
}

function describePlace(place: Place | undefined): string {
  if (!place) return 'Database unknown';
  const [catalog, database] = [catalogOf(place.database), bareDatabase(place.database)];
  const name = database === undefined ? 'No database' : `Database ${database}`;
  return `${name}${catalog ? ` in ${catalog}` : ''}${place.computeGroup ? `, on ${place.computeGroup}` : ''}`;
}

export function Toolbar({ runs, hasSelection, isLong, onLong, onAction }: ToolbarProps): JSX.Element {
  const { run, place, isBusy, cancel } = runs;
  // A quick INSERT has ended before the second click of a double one.
  const onFirstClick = (action: Action) => (event: MouseEvent) => event.detail <= 1 && onAction(action);
  const ignoreRepeats = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === 'Enter') event.preventDefault();
  };
  const presses = (action: Action) => ({
    'aria-busy': isBusy,
    onClick: onFirstClick(action),
    onKeyDown: ignoreRepeats,
  });
  return (
    <footer>
      <button type="button" class="primary run" title="Ctrl-Enter" {...presses('run')}>
        {hasSelection ? 'Run selection' : 'Run'}
      </button>
      <button type="button" title="Ctrl-Shift-Enter" {...presses('profile')}>
        Profile
      </button>
      <button type="button" disabled={!run || !isBusy} aria-busy={isBusy && run?.isCancelling} onClick={cancel}>
        Cancel
      </button>
      <select
        aria-label="Rows to fetch"
        value={String(isLong)}
        onInput={({ currentTarget }) => onLong(currentTarget.value === 'true')}
      >
        <option value="false">{showCount(CONSOLE_RESULT.rows)} rows</option>
        <option value="true">{showCount(CONSOLE_LONG_RESULT.rows)} rows</option>
      </select>
      <output aria-label="Session">{describePlace(place)}</output>
    </footer>
  );
}
