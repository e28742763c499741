import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { useConsole } from '../context.ts';
import type { View } from '../live.ts';
import { Check, Field, optionsOf } from '../parts/field.tsx';
import { StatementDialog } from '../parts/statement-dialog.tsx';
import { namesIn } from '../rows.ts';
import {
  accessStatements,
  databaseTarget,
  describeLevel,
  heldTargets,
  LEVELS,
  nameOf,
  type Privileges,
  type Target,
  targetOf,
  widerThan,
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

function AddDatabase({ names, onAdd }: { names: string[]; onAdd(name: string): void }): JSX.Element {
  const [picked, pick] = useState('');
  const name = names.includes(picked) ? picked : '';
  return (
    <div class="adding">
      <Field label="Another database" value={name} onChange={pick} options={optionsOf('Choose one', names)} />
      <button type="button" disabled={!name} onClick={() => onAdd(name)}>
        Add
      </button>
    </div>
  );
}

export function AccessDialog({ tenant }: { tenant: string }): JSX.Element {
  const { views } = useConsole();
  const [chosen, setChosen] = useState<Record<string, Privileges | undefined>>({});
  const [added, setAdded] = useState<Target[]>([]);
  const held = targetsOf(tenant, views.rolePrivileges);
  const offered = namesIn(views.computeGroups, 'Name').map((name) => targetOf('COMPUTE GROUP', [name]));
  // In the order in which each first comes, and as it last does.
  const targets = [...new Map([...offered, ...held, ...added, ...held].map((one) => [one.sql, one])).values()];
  const wantedOn = (target: Target): Privileges => chosen[target.sql] ?? target.held;
  const choose = ({ sql }: Target, wanted?: Privileges): void => setChosen((before) => ({ ...before, [sql]: wanted }));
  const add = (database: string): void => {
    setAdded([...added, databaseTarget(database)]);
    choose(databaseTarget(database), LEVELS.Read);
  };

  const warningOf = (target: Target): string | undefined => {
    const wider = chosen[target.sql] ? widerThan(target, targets, wantedOn) : [];
    return wider.length > 0 ? `It still has more through its grant on ${wider.map(nameOf).join(', ')}` : undefined;
  };
  const groupField = (target: Target): JSX.Element => (
    <Check
      key={target.sql}
      label={nameOf(target)}
      hint={warningOf(target)}
      isChecked={wantedOn(target).length > 0}
      onChange={(isChecked) => choose(target, isChecked ? ['USAGE_PRIV'] : [])}
    />
  );
  const dataField = (target: Target): JSX.Element => (
    <Field
      key={target.sql}
      label={`Access to ${nameOf(target)}`}
      hint={warningOf(target)}
      value={describeLevel(wantedOn(target))}
      onChange={(level) => choose(target, LEVELS[level])}
      options={[...new Set([...Object.keys(LEVELS), describeLevel(target.held)])].map((level) => [level, level])}
    />
  );
  const others = namesIn(views.databases, 'Database').filter(
    (name) => name !== 'information_schema' && !targets.some(({ sql }) => sql === databaseTarget(name).sql),
  );
  const isKnown = views.rolePrivileges && !views.rolePrivileges.failure && !views.rolePrivileges.isCut;
  return (
    <StatementDialog
      title={`Access of ${tenant}`}
      verb="Save"
      statements={isKnown ? accessStatements(tenant, targets, wantedOn) : []}
      done={`The access of ${tenant} was changed.`}
    >
      <p>Its users need a compute group to run queries in, and data to read. Their own grants add to these.</p>
      <fieldset class="checks">
        <legend>Compute groups</legend>
        {targets.filter(({ scope }) => scope === 'COMPUTE GROUP').map(groupField)}
      </fieldset>
      {targets.filter(({ scope }) => scope === 'DATA').map(dataField)}
      {others.length > 0 && <AddDatabase names={others} onAdd={add} />}
    </StatementDialog>
  );
}
