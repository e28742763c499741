import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { ViewName } from '../common/console-api.ts';
import { forgetKey, logOut } from './api.ts';
import { ConsoleContext } from './context.ts';
import { closeKept, forgetKept, openKept } from './kept.ts';
import { useLive } from './live.ts';
import { CachePage } from './pages/cache.tsx';
import { ClusterPage } from './pages/cluster.tsx';
import { LoadsPage } from './pages/loads.tsx';
import { QueriesPage } from './pages/queries.tsx';
import { TablesPage } from './pages/tables.tsx';
import { TenantsPage } from './pages/tenants.tsx';
import { WorkloadPage } from './pages/workload.tsx';
import { Problem } from './parts/notes.tsx';
import { SqlPage } from './sql/page.tsx';

interface Page {
  title: string;
  views: readonly ViewName[];
  Content?: () => JSX.Element;
}

const HOME: Page = {
  title: 'Workload',
  views: ['computeGroups', 'workloadGroups', 'cores', 'backends'],
  Content: WorkloadPage,
};
/** It stays in the document, so that its text, results and running statement outlast a look at another page. */
const SQL: Page = { title: 'SQL', views: [] };
const PAGES: Page[] = [
  HOME,
  { title: 'Queries', views: ['queries', 'recentQueries'], Content: QueriesPage },
  { title: 'Tables', views: ['databases'], Content: TablesPage },
  { title: 'Loads and jobs', views: ['routineLoads', 'scheduledJobs', 'brokerLoads', 'exports'], Content: LoadsPage },
  { title: 'Cluster', views: ['computeGroups', 'backends'], Content: ClusterPage },
  { title: 'Cache', views: ['cache', 'warmUpJobs', 'computeGroups'], Content: CachePage },
  {
    title: 'Tenants',
    views: ['tenants', 'users', 'rolePrivileges', 'computeGroups', 'databases'],
    Content: TenantsPage,
  },
  SQL,
];

const hashOf = ({ title }: Page): string => `#${title.toLowerCase().split(' ')[0]}`;

const pageInAddress = (): Page => PAGES.find((page) => hashOf(page) === location.hash) ?? HOME;

function Header({ page, account, onLogout }: { page: Page; account?: string; onLogout: () => void }): JSX.Element {
  return (
    <header class="top">
      <span class="brand">
        <img src="console/icon.svg" alt="" /> Bulkhead
      </span>
      <nav>
        {PAGES.map((linked) => (
          <a key={linked.title} href={hashOf(linked)} aria-current={linked === page ? 'page' : undefined}>
            {linked.title}
          </a>
        ))}
      </nav>
      <span class="muted">{account}</span>
      <button type="button" onClick={onLogout}>
        Log out
      </button>
    </header>
  );
}

export function Shell({ onLogout }: { onLogout: (reason: string) => void }): JSX.Element {
  const [page, setPage] = useState(pageInAddress);
  const [dialog, setDialog] = useState<JSX.Element>();
  const [notice, setNotice] = useState('');
  const [live, refresh] = useLive(page.views);
  const { failure, identity } = live;
  // Before the pages read what was kept.
  useMemo(() => identity && openKept(identity.account), [identity?.account]);

  useEffect(() => {
    const follow = (): void => {
      setPage(pageInAddress());
      setNotice('');
      setDialog(undefined);
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  useEffect(() => {
    document.title = `${page.title} · Bulkhead`;
  }, [page]);
  useEffect(() => {
    if (failure?.code !== 'ACCESS_DENIED') return;
    forgetKey();
    closeKept();
    onLogout(failure.message);
  }, [failure, onLogout]);

  const open = (next?: JSX.Element): void => {
    // What the last form did must not pass for the outcome of this one.
    if (next) setNotice('');
    setDialog(next);
  };
  const leave = (): void => {
    forgetKept();
    void logOut().then(() => onLogout(''));
  };
  const announce = (message: string): void => {
    setNotice(message);
    refresh();
  };
  return (
    <ConsoleContext.Provider value={{ ...live, open, announce }}>
      <Header page={page} account={identity?.account} onLogout={leave} />
      <main class={failure ? 'page stale' : 'page'}>
        <h1 class="unseen">{page.title}</h1>
        {failure && <Problem message={`${failure.message}. What is shown may be out of date; trying again.`} />}
        <p role="status" class="note done">
          {notice}
        </p>
        {page.Content && <page.Content />}
        <div class="stack" hidden={page !== SQL}>
          {identity && <SqlPage key={identity.account} isShown={page === SQL} />}
        </div>
      </main>
      {dialog}
    </ConsoleContext.Provider>
  );
}
