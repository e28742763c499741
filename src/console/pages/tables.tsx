import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { quoteName, quoteText } from '../../fe/sql/names.ts';
import { useAnswer } from '../answer.ts';
import { useConsole } from '../context.ts';
import { showBytes, showCount } from '../format.ts';
import { keep, recall } from '../kept.ts';
import type { Row } from '../live.ts';
import { Answer, AnswerSection } from '../parts/answer-section.tsx';
import { type Column, DataTable, figure } from '../parts/data-table.tsx';
import { Field } from '../parts/field.tsx';
import { Badge, Empty } from '../parts/notes.tsx';

const SHOWN_VERSIONS = 100;
const KEPT_DATABASE = 'database of tables';

const PARTITION_COLUMNS: Column<Row>[] = [
  ['Partition', (row) => row.PARTITION_NAME],
  ['Values', (row) => row.PARTITION_DESCRIPTION, 'wide'],
  figure('Rows', (row) => row.TABLE_ROWS, showCount),
  figure('Size', (row) => row.DATA_LENGTH, showBytes),
];

const VERSION_COLUMNS: Column<Row>[] = [
  ['Committed', (row) => row.CommitTime],
  figure('Version', (row) => row.Version, String),
  ['Operation', (row) => row.Operation],
  ['User', (row) => row.User],
  figure('Rows added', (row) => row.AddedRows, showCount),
  figure('Rows deleted', (row) => row.DeletedRows, showCount),
  figure('Rows after', (row) => row.RowCount, showCount),
];

function TableDetails({ database, name, round }: { database: string; name: string; round: number }): JSX.Element {
  const partitions = useAnswer(
    `SELECT PARTITION_NAME, PARTITION_DESCRIPTION, TABLE_ROWS, DATA_LENGTH FROM information_schema.partitions
    WHERE TABLE_SCHEMA = ${quoteText(database)} AND TABLE_NAME = ${quoteText(name)} AND PARTITION_NAME IS NOT NULL
    ORDER BY PARTITION_ORDINAL_POSITION DESC`,
    round,
  );
  const versionsSql = `SHOW HISTORY FROM ${quoteName(database)}.${quoteName(name)} LIMIT ${SHOWN_VERSIONS}`;
  const versions = useAnswer(versionsSql, round);
  return (
    <>
      <AnswerSection title="Partitions" source="information_schema.partitions">
        <Answer view={partitions} empty="It has no partitions.">
          {(rows) => <DataTable columns={PARTITION_COLUMNS} items={rows} keyOf={(row) => row.PARTITION_NAME} />}
        </Answer>
      </AnswerSection>
      <AnswerSection title="Versions" source={versionsSql}>
        <Answer view={versions} empty="Nothing has been written to it.">
          {(rows) => <DataTable columns={VERSION_COLUMNS} items={rows} keyOf={(row) => row.Version} />}
        </Answer>
      </AnswerSection>
    </>
  );
}

/** `views` are their names, since a table that its reader sees only a part of has no size either. */
function tableColumns(views: ReadonlySet<string | undefined>, action: (name: string) => JSX.Element): Column<Row>[] {
  return [
    [
      'Table',
      (row) =>
        views.has(row.Name) ? (
          <>
            {row.Name} <Badge>view</Badge>
          </>
        ) : (
          row.Name
        ),
      undefined,
      (row) => row.Name,
    ],
    figure('Rows', (row) => row.Rows, showCount),
    figure('Size', (row) => row.Data_length, showBytes),
    ['Created', (row) => row.Create_time],
    ['Comment', (row) => row.Comment, 'wide'],
    ['Actions', ({ Name = '' }) => !views.has(Name) && action(Name), 'actions'],
  ];
}

export function TablesPage(): JSX.Element {
  const listed = useConsole().views.databases;
  const databases = (listed?.rows ?? [])
    .map((row) => row.Database ?? '')
    .filter((name) => name !== 'information_schema');
  const [chosen, setChosen] = useState<string>();
  const database = databases.find((name) => name === (chosen ?? recall(KEPT_DATABASE))) ?? databases[0];
  const [part, setPart] = useState('');
  const [opened, setOpened] = useState<string>();
  const [round, setRound] = useState(0);
  const sql = database && `SHOW TABLE STATUS FROM ${quoteName(database)}`;
  const tables = useAnswer(sql, round);
  const views = useAnswer(database && `SHOW VIEWS FROM ${quoteName(database)}`, round);

  if (database === undefined) {
    return (
      <AnswerSection title="Tables" source="SHOW DATABASES">
        <Answer view={listed && { ...listed, rows: [] }} empty="There is no database that you may see.">
          {() => null}
        </Answer>
      </AnswerSection>
    );
  }
  const choose = (name: string): void => {
    keep(KEPT_DATABASE, name);
    setChosen(name);
    setOpened(undefined);
  };
  const isOpen = tables?.rows.some((row) => row.Name === opened);
  const action = (name: string): JSX.Element => (
    <button
      type="button"
      class="small"
      aria-label={isOpen ? undefined : `Open ${name}`}
      onClick={() => setOpened(isOpen ? undefined : name)}
    >
      {isOpen ? 'All tables' : 'Open'}
    </button>
  );
  const isShown = ({ Name = '' }: Row): boolean =>
    isOpen ? Name === opened : Name.toLowerCase().includes(part.trim().toLowerCase());
  const columns = tableColumns(new Set(views?.rows.map((row) => Object.values(row)[0])), action);
  const narrow = (text: string): void => {
    setPart(text);
    setOpened(undefined);
  };
  return (
    <>
      <AnswerSection title="Tables" source={sql as string}>
        <div class="filters">
          <Field label="Database" value={database} options={databases.map((name) => [name, name])} onChange={choose} />
          <Field label="Part of a name" value={part} onChange={narrow} />
          <button type="button" onClick={() => setRound(round + 1)}>
            Refresh
          </button>
        </div>
        <Answer view={views && tables} empty="It has no table that you may see.">
          {(rows) =>
            rows.some(isShown) ? (
              <DataTable columns={columns} items={rows.filter(isShown)} keyOf={(row) => row.Name} />
            ) : (
              <Empty>No table has that in its name.</Empty>
            )
          }
        </Answer>
      </AnswerSection>
      {isOpen && <TableDetails database={database} name={opened as string} round={round} />}
    </>
  );
}
