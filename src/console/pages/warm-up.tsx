import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import { useConsole } from '../context.ts';
import { Check, Field, optionsOf } from '../parts/field.tsx';
import { Problem } from '../parts/notes.tsx';
import { StatementDialog } from '../parts/statement-dialog.tsx';
import { namesIn } from '../rows.ts';
import { Schema, useListing } from '../schema.ts';

const MODES = [
  ['once', 'Once'],
  ['periodic', 'At intervals'],
  ['event_driven', 'After each load'],
] as const;

interface TablesProps {
  /** As SQL names them. */
  tables: string[];
  onChange(tables: string[]): void;
}

function TableChoice({ tables, onChange }: TablesProps): JSX.Element {
  const [schema] = useState(() => new Schema());
  const [database, setDatabase] = useState('');
  const databases = useListing(schema, [])?.entries.filter(({ name }) => name !== 'information_schema') ?? [];
  const listing = useListing(schema, database ? [database] : undefined);
  const stored = listing?.entries.filter(({ detail }) => detail !== 'view');
  const checkOf = ({ name }: { name: string }): JSX.Element => {
    const table = `${quoteName(database)}.${quoteName(name)}`;
    const others = tables.filter((other) => other !== table);
    const change = (isChecked: boolean): void => onChange(isChecked ? [...others, table] : others);
    return <Check key={table} label={name} isChecked={tables.includes(table)} onChange={change} />;
  };
  const options = optionsOf(
    'Choose one',
    databases.map(({ name }) => name),
  );
  return (
    <>
      <Field label="Database" value={database} onChange={setDatabase} options={options} />
      {listing?.problem && <Problem message={listing.problem} />}
      {stored && (
        <fieldset class="checks">
          <legend>{stored.length > 0 ? 'Tables' : 'It has no tables'}</legend>
          {stored.map(checkOf)}
        </fieldset>
      )}
    </>
  );
}

export function WarmUpDialog(): JSX.Element {
  const groups = namesIn(useConsole().views.computeGroups, 'Name');
  const [chosenTarget, setTarget] = useState('');
  const [chosenSource, setSource] = useState('');
  const [tables, setTables] = useState<string[]>([]);
  const [mode, setMode] = useState('once');
  const [seconds, setSeconds] = useState('600');
  const [isForced, setForced] = useState(false);
  const target = chosenTarget || groups[0] || '';
  const source = chosenSource === target ? '' : chosenSource;

  const what = source ? `COMPUTE GROUP ${quoteName(source)}` : tables.map((name) => `TABLE ${name}`).join(' AND ');
  const interval = mode === 'periodic' ? `, 'sync_interval_sec' = ${quoteText(seconds.trim())}` : '';
  const properties = mode === 'once' ? '' : ` PROPERTIES ('sync_mode' = ${quoteText(mode)}${interval})`;
  const statement = `WARM UP COMPUTE GROUP ${quoteName(target)} WITH ${what}${isForced ? ' FORCE' : ''}${properties}`;
  const sources = groups.filter((name) => name !== target).map((name) => [name, `The cache of ${name}`] as const);
  return (
    <StatementDialog
      title="Warm up a cache"
      verb="Start"
      statements={target && what ? [statement] : []}
      done={`A warm-up of ${target} was started.`}
    >
      <div class="fields">
        <Field label="Compute group" value={target} onChange={setTarget} options={groups.map((name) => [name, name])} />
        <Field label="Fill it with" value={source} onChange={setSource} options={[['', 'Tables'], ...sources]} />
        <Field label="When" value={mode} onChange={setMode} options={MODES} />
        {mode === 'periodic' && (
          <Field label="Interval, s" name="sync_interval_sec" value={seconds} onChange={setSeconds} required />
        )}
      </div>
      {!source && <TableChoice tables={tables} onChange={setTables} />}
      <Check label="If it does not all fit, load what does" isChecked={isForced} onChange={setForced} />
    </StatementDialog>
  );
}
