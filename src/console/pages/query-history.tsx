import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ownQueryIds, useAnswer } from '../answer.ts';
import { useConsole } from '../context.ts';
import { showBytes, showCount, showDuration } from '../format.ts';
import type { Row } from '../live.ts';
import { AnswerSection } from '../parts/answer-section.tsx';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Field } from '../parts/field.tsx';
import { Badge, Empty, Problem } from '../parts/notes.tsx';
import { DialogButton } from '../parts/statement-dialog.tsx';
import { KINDS, latest, PERIODS, passes, type Search, SHOWN_STATEMENTS, searchSql } from './history-search.ts';
import { QueryDialog } from './query-dialog.tsx';

export const STATEMENT_COLUMN: Column<Row> = [
  'Statement',
  ({ SQL }) => (
    <code class="clipped sql-text" title={SQL}>
      {SQL}
    </code>
  ),
  'wide',
  ({ SQL }) => SQL,
];

function Outcome({ OUTCOME = '' }: Row): JSX.Element {
  if (OUTCOME === 'OK') return <Badge tone="good">ok</Badge>;
  return OUTCOME === 'CANCELLED' ? <Badge tone="wait">cancelled</Badge> : <Badge tone="bad">failed</Badge>;
}

const COLUMNS: Column<Row>[] = [
  ['User', (row) => row.USER],
  STATEMENT_COLUMN,
  ['Began', (row) => row.TIME?.slice(0, 19)],
  ['Outcome', (row) => <Outcome {...row} />, undefined, (row) => row.OUTCOME],
  figure('Time', (row) => row.DURATION_MS, showDuration),
  figure('CPU', (row) => row.CPU_MS, showDuration),
  figure('Peak memory', (row) => row.PEAK_MEMORY_BYTES, showBytes),
  figure('Rows read', (row) => row.SCAN_ROWS, showCount),
  [
    'Actions',
    (row) => (
      <DialogButton
        text={row.HAS_PROFILE === '1' ? 'Profile' : 'Details'}
        subject={`of query ${row.QUERY_ID}`}
        dialog={<QueryDialog row={row} />}
      />
    ),
    'actions',
  ],
];

const KIND_OPTIONS = Object.entries(KINDS).map(([kind, { label }]) => [kind, label] as const);

function SearchForm({ search, onSearch }: { search: Search; onSearch: (search: Search) => void }): JSX.Element {
  const [text, setText] = useState(search.text);
  const searchWith = (changes: Partial<Search>): void => onSearch({ ...search, text: text.trim(), ...changes });
  const submit = (event: Event): void => {
    event.preventDefault();
    searchWith({});
  };
  return (
    <form class="filters" onSubmit={submit}>
      <Field label="Text, user, tenant or query id" value={text} onChange={setText} />
      <Field
        label="Show"
        value={search.kind}
        options={KIND_OPTIONS}
        onChange={(kind) => searchWith({ kind: kind as Search['kind'] })}
      />
      <Field
        label="Search back"
        value={search.period}
        options={Object.entries(PERIODS)}
        onChange={(period) => searchWith({ period: period as Search['period'] })}
      />
      <button type="submit">Search</button>
    </form>
  );
}

/** The stored history, as of the last search, and whatever the polls have seen end since. */
export function QueryHistory(): JSX.Element {
  const [search, setSearch] = useState<Search>({ text: '', kind: 'usual', period: '1 HOUR' });
  const stored = useAnswer(searchSql(search), search);
  const recent = useConsole().views.recentQueries;
  const [seen, setSeen] = useState<Row[]>([]);
  useEffect(() => {
    setSeen((before) =>
      latest([...(recent?.rows ?? []), ...before])
        .filter((row) => passes(row, search))
        .slice(0, SHOWN_STATEMENTS),
    );
  }, [recent, search]);

  const rows = latest([...seen, ...(stored?.rows ?? [])])
    .filter((row) => search.kind === 'all' || !ownQueryIds.has(row.QUERY_ID ?? ''))
    .slice(0, SHOWN_STATEMENTS);
  const none = stored && recent ? 'No statement that you may see matches.' : 'Loading…';
  return (
    <AnswerSection title="History" source="information_schema.query_history, recent_queries">
      <SearchForm search={search} onSearch={setSearch} />
      {stored?.failure && <Problem message={`Only the latest statements are shown. ${stored.failure.message}`} />}
      {recent?.failure && <Problem message={recent.failure.message} />}
      {rows.length === 0 ? (
        <Empty>{none}</Empty>
      ) : (
        <DataTable columns={COLUMNS} items={rows} keyOf={(row) => row.QUERY_ID} />
      )}
      {rows.length === SHOWN_STATEMENTS && <Empty>These are the latest {SHOWN_STATEMENTS} that match.</Empty>}
    </AnswerSection>
  );
}
