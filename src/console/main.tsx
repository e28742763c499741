import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/parts.css';
import './styles/table.css';
import './styles/pages.css';
import './styles/sql.css';
import './styles/activity.css';
import { type JSX, render } from 'preact';
import { useState } from 'preact/hooks';
import { hasKey } from './api.ts';
import { closeKept } from './kept.ts';
import { LoginForm } from './login-form.tsx';
import { Shell } from './shell.tsx';

function App(): JSX.Element {
  // Why the form is shown, which is '' when that needs no telling. Undefined while logged in.
  const [reason, setReason] = useState(hasKey() ? undefined : '');
  if (reason === undefined) return <Shell onLogout={setReason} />;
  return <LoginForm reason={reason} onLogin={() => setReason(undefined)} />;
}

const root = document.getElementById('console') as HTMLElement;

if (!hasKey()) closeKept();
render(<App />, root);
// Another tab has logged in or out, and what this one shows may be another user's.
addEventListener('storage', () => {
  closeKept();
  render(null, root);
  render(<App />, root);
});
