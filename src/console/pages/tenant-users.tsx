/** The dialogs that give a tenant its users. */
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import { useConsole } from '../context.ts';
import { Field, optionsOf } from '../parts/field.tsx';
import { StatementDialog } from '../parts/statement-dialog.tsx';
import { namesIn } from '../rows.ts';

const quoteUser = (name: string, host: string): string => `${quoteText(name)}@${quoteText(host)}`;

/** SHOW statements print an account without escaping its name. Its host has no quotes. */
function quoteIdentity(identity: string): string {
  const [, name = '', host = ''] = /^'(.*)'@'([^']*)'$/s.exec(identity) ?? [];
  return quoteUser(name, host);
}

export function BindDialog({ tenant }: { tenant: string }): JSX.Element {
  const { views } = useConsole();
  const [existing, setExisting] = useState('');
  const [name, setName] = useState('');
  const [host, setHost] = useState('%');
  const [password, setPassword] = useState('');
  const user = existing ? quoteIdentity(existing) : quoteUser(name, host);
  const creation = existing ? [] : [`CREATE USER ${user} IDENTIFIED BY ${quoteText(password)}`];
  const statements = existing || name ? [...creation, `GRANT TENANT ${quoteName(tenant)} TO ${user}`] : [];
  return (
    <StatementDialog
      title={`Bind a user to ${tenant}`}
      verb="Bind"
      statements={statements}
      done={`${user} now belongs to ${tenant}.`}
    >
      <Field
        label="User"
        value={existing}
        onChange={setExisting}
        options={optionsOf('A new user', namesIn(views.users, 'UserIdentity'))}
      />
      {!existing && (
        <div class="fields">
          <Field label="Name" value={name} onChange={setName} required />
          <Field label="Host" hint="An IP address or a pattern; % for any" value={host} onChange={setHost} required />
          <Field label="Password" value={password} onChange={setPassword} autocomplete="new-password" secret required />
        </div>
      )}
    </StatementDialog>
  );
}

export function UnbindDialog({ tenant, user }: { tenant: string; user: string }): JSX.Element {
  const statement = `REVOKE TENANT ${quoteName(tenant)} FROM ${quoteIdentity(user)}`;
  return (
    <StatementDialog
      title={`Unbind ${user}?`}
      verb="Unbind"
      statements={[statement]}
      done={`${user} no longer belongs to ${tenant}.`}
      isDestructive
    >
      <p>The user remains, without the grants and the limits of {tenant}.</p>
    </StatementDialog>
  );
}
