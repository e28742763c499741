import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useConsole } from '../context.ts';
import type { View } from '../live.ts';
import { Check, Field, optionsOf } from '../parts/field.tsx';
import { StatementDialog } from '../parts/statement-dialog.tsx';
import { namesIn } from '../rows.ts';
import {
  accessStatements,
  beyond,
  describeLevel,
  heldTargets,
  LEVELS,
  nameOf,
  overlap,
  type Target,
  targetOf,
} from './access-levels.ts';

function targetsOf(tenant: string, view: View | undefined): Target[] {
  return heldTargets((view?.rows ?? []).filter(({ ROLE_NAME }) => ROLE_NAME === tenant));
}

export function AccessSummary({ tenant = '' }: { tenant?: string }): JSX.Element {
  const targets = targetsOf(tenant, useConsole().views.rolePrivileges);
  const groups = targets.filter(({ scope }) => scope === 'COMPUTE GROUP').map(nameOf);
  const data = targets.filter(({ scope }) => scope === 'DATA');
  return (
    <>
      {groups.length > 0 ? `runs in ${groups.join(', ')}` : <span class="muted">no compute group</span>}
      {data.length === 0 && <small>no data</small>}
      {data.map((target) => (
        <small key={target.sql}>
          {nameOf(target)}: {describeLevel(target.held).toLowerCase()}
        </small>
      ))}
    </>
  );
}

export function AccessDialog({ tenant }: { tenant: string }): JSX.Element {
  const { views } = useConsole();
  const [chosen, setChosen] = useState<Record<string, string>>({});
  const [added, setAdded] = useState<Target[]>([]);
  const offered = namesIn(views.computeGroups, 'Name').map((name) => targetOf('COMPUTE GROUP', name));
  const all = [...offered, ...added, ...targetsOf(tenant, views.rolePrivileges)];
  const targets = [...new Map(all.map((target) => [target.sql, target])).values()];
  const levelOf = ({ sql, held }: Target): string => chosen[sql] ?? held;
  const choose = ({ sql }: Target, level: string): void => setChosen((before) => ({ ...before, [sql]: level }));
  const add = (database: string): void => {
    const target = targetOf('DATA', database);
    setAdded([...added, target]);
    choose(target, 'SELECT');
  };

  const warningOf = (target: Target): string | undefined => {
    const wider = targets.filter(
      (other) => overlap(target, other) && beyond(levelOf(other), levelOf(target)).length > 0,
    );
    if (wider.length === 0 || !(target.sql in chosen)) return undefined;
    return `It still has more through its grant on ${wider.map(nameOf).join(', ')}`;
  };
  const groupField = (target: Target): JSX.Element => (
    <Check
      key={target.sql}
      label={nameOf(target)}
      hint={warningOf(target)}
      isChecked={levelOf(target) !== ''}
      onChange={(isChecked) => choose(target, isChecked ? 'USAGE' : '')}
    />
  );
  const dataField = (target: Target): JSX.Element => {
    const { held } = target;
    const own = LEVELS.some(([level]) => level === held) ? [] : [[held, `As it is: ${describeLevel(held)}`] as const];
    return (
      <Field
        key={target.sql}
        label={`Access to ${nameOf(target)}`}
        hint={warningOf(target)}
        value={levelOf(target)}
        onChange={(level) => choose(target, level)}
        options={[...LEVELS, ...own]}
      />
    );
  };
  const others = namesIn(views.databases, 'Database').filter(
    (name) => name !== 'information_schema' && !targets.some(({ sql }) => sql === targetOf('DATA', name).sql),
  );
  const isKnown = views.rolePrivileges && !views.rolePrivileges.failure && !views.rolePrivileges.isCut;
  return (
    <StatementDialog
      title={`Access of ${tenant}`}
      verb="Save"
      statements={isKnown ? accessStatements(tenant, targets, levelOf) : []}
      done={`The access of ${tenant} was changed.`}
    >
      <p>Its users need a compute group to run queries in, and data to read. Their own grants add to these.</p>
      <fieldset class="checks">
        <legend>Compute groups</legend>
        {targets.filter(({ scope }) => scope === 'COMPUTE GROUP').map(groupField)}
      </fieldset>
      {targets.filter(({ scope }) => scope === 'DATA').map(dataField)}
      {others.length > 0 && <Field label="Add a database" value="" onChange={add} options={optionsOf('', others)} />}
    </StatementDialog>
  );
}
