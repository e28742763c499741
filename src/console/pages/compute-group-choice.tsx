import type { JSX } from 'preact';
import { useConsole } from '../context.ts';
import { plural, showCores } from '../format.ts';
import type { Row, Sample } from '../live.ts';
import { Badge } from '../parts/notes.tsx';
import { sumColumn } from '../rows.ts';

/** Below this, a group's CPU is the noise of an idle one. */
const LEAST_CORES = 0.05;

function loadOf({ USED_CORES, RUNNING_QUERIES, WAITING_QUERIES }: Row): number {
  const cores = Number(USED_CORES);
  return (cores < LEAST_CORES ? 0 : cores) + Number(RUNNING_QUERIES) + Number(WAITING_QUERIES);
}

/** Over all that the charts hold, so that it does not change from poll to poll. If all are idle, the user's own. */
export function busiestOf(computeGroups: readonly Row[], history: readonly Sample[]): string {
  const loads = new Map<string | undefined, number>();
  for (const row of history.flatMap(({ rows }) => rows)) {
    loads.set(row.COMPUTE_GROUP, (loads.get(row.COMPUTE_GROUP) ?? 0) + loadOf(row));
  }
  const rankOf = ({ Name, IsCurrent }: Row): number => loads.get(Name) || (IsCurrent === 'true' ? 0 : -1);
  return computeGroups.toSorted((left, right) => rankOf(right) - rankOf(left))[0]?.Name ?? '';
}

/** Each with its load, so that trouble in one shows while another is charted. */
export function ComputeGroupChoice({ shown, onChoose }: { shown: string; onChoose(name: string): void }): JSX.Element {
  const { views } = useConsole();
  const buttonOf = ({ Name: name = '' }: Row): JSX.Element => {
    const groups = (views.activity?.rows ?? []).filter((row) => row.COMPUTE_GROUP === name);
    const queued = sumColumn(groups, 'WAITING_QUERIES');
    const dead = (views.backends?.rows ?? []).filter((row) => row.ComputeGroup === name && row.State === 'dead').length;
    return (
      <button key={name} type="button" aria-pressed={name === shown} onClick={() => onChoose(name)}>
        <b>{name}</b> {queued > 0 && <Badge tone="wait">{queued} queued</Badge>}{' '}
        {dead > 0 && <Badge tone="bad">{plural(dead, 'dead BE')}</Badge>}
        <small>
          {showCores(sumColumn(groups, 'USED_CORES'))} cores, {sumColumn(groups, 'RUNNING_QUERIES')} running
        </small>
      </button>
    );
  };
  return (
    <fieldset class="choices">
      <legend>Compute group</legend>
      {views.computeGroups?.rows.map(buttonOf)}
    </fieldset>
  );
}
