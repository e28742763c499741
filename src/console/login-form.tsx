import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../common/errors.ts';
import { call, logIn, logInWithKerberos } from './api.ts';
import { Field } from './parts/field.tsx';
import { Problem } from './parts/notes.tsx';

export function LoginForm({ reason, onLogin }: { reason: string; onLogin: () => void }): JSX.Element {
  const [user, setUser] = useState('');
  const [password, setPassword] = useState('');
  const [problem, setProblem] = useState(reason);
  const [hasKerberos, setHasKerberos] = useState(false);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    document.title = 'Log in · Bulkhead';
    form.current?.querySelector('input')?.focus();
    call('loginMethods', {}).then(
      ({ kerberos }) => setHasKerberos(kerberos),
      () => {},
    );
  }, []);

  const attempt = (login: Promise<void>): void => {
    setProblem('');
    login.then(onLogin, (error: unknown) => setProblem(messageOf(error)));
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    attempt(logIn(user, password));
  };
  return (
    <main class="login">
      <form class="card" ref={form} onSubmit={submit}>
        <h1 class="brand">
          <img src="console/icon.svg" alt="" /> Bulkhead
        </h1>
        <p class="muted">Log in as you would with a MySQL client.</p>
        <Field label="User" value={user} onChange={setUser} autocomplete="username" required />
        <Field label="Password" value={password} onChange={setPassword} autocomplete="current-password" secret />
        {problem && <Problem message={problem} />}
        <button type="submit" class="primary">
          Log in
        </button>
        {hasKerberos && (
          <button type="button" onClick={() => attempt(logInWithKerberos())}>
            Log in with Kerberos
          </button>
        )}
      </form>
    </main>
  );
}
