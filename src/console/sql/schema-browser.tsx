import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type Entry, type Path, type Schema, spellName, useListing } from '../schema.ts';

/** In one list. The filter finds the others. */
const MOST_SHOWN = 300;

interface BrowserProps {
  schema: Schema;
  database?: string;
  onInsert(text: string): void;
  onUse(database: string): void;
  onRefresh(): void;
}

interface BranchProps extends BrowserProps {
  path: Path;
  filter: string;
}

function Node({ entry, ...props }: BranchProps & { entry: Entry }): JSX.Element {
  const { name, detail, comment } = entry;
  const { path, database, onInsert, onUse } = props;
  const isCurrent = path.length === 0 && name === database;
  const [choice, setChoice] = useState<boolean>();
  const isColumn = path.length === 2;
  const isOpen = !isColumn && (choice ?? isCurrent);
  const spelled = [...(path.length === 1 && path[0] !== database ? path : []), name].map(spellName).join('.');
  return (
    <li>
      <div class={isCurrent ? 'node current' : 'node'}>
        <button
          type="button"
          class="name"
          title={[name, comment].filter(Boolean).join(': ')}
          aria-expanded={isColumn ? undefined : isOpen}
          onClick={() => (isColumn ? onInsert(spelled) : setChoice(!isOpen))}
        >
          {name}
        </button>
        {detail && <small title={detail}>{detail}</small>}
        {path.length === 0 && !isCurrent && (
          <button type="button" class="small" aria-label={`Use ${name}`} onClick={() => onUse(name)}>
            Use
          </button>
        )}
        {path.length === 1 && (
          <button type="button" class="small" aria-label={`Insert ${name}`} onClick={() => onInsert(spelled)}>
            Insert
          </button>
        )}
      </div>
      {isOpen && <Branch {...props} path={[...path, name]} />}
    </li>
  );
}

function Branch(props: BranchProps): JSX.Element {
  const { schema, path, filter } = props;
  const listing = useListing(schema, path);
  if (!listing) return <small>Loading…</small>;
  if (listing.problem) return <small class="failed">{listing.problem}</small>;
  const isFiltered = path.length === 1 && filter !== '';
  const entries = listing.entries.filter(({ name }) => !isFiltered || name.toLowerCase().includes(filter));
  if (entries.length === 0) return <small>{isFiltered ? 'No such table' : 'No tables'}</small>;
  const shown = path.length === 1 ? entries.slice(0, MOST_SHOWN) : entries;
  return (
    <ul>
      {shown.map((entry) => (
        <Node key={entry.name} {...props} entry={entry} />
      ))}
      {(listing.isCut || shown.length < entries.length) && <li class="muted">There are more than are shown.</li>}
    </ul>
  );
}

export function SchemaBrowser(props: BrowserProps): JSX.Element {
  const [filter, setFilter] = useState('');
  // On a narrow screen it lies above the editor.
  const [isOpenAtFirst] = useState(() => matchMedia('(width >= 860px)').matches);
  return (
    <details class="card schema" open={isOpenAtFirst}>
      <summary>Schema</summary>
      <div class="tools">
        <input
          type="search"
          aria-label="Filter the tables of open databases"
          placeholder="Filter tables"
          onInput={({ currentTarget }) => setFilter(currentTarget.value.trim().toLowerCase())}
        />
        <button type="button" class="small" onClick={props.onRefresh}>
          Refresh
        </button>
      </div>
      <nav aria-label="Schema">
        <Branch {...props} path={[]} filter={filter} />
      </nav>
    </details>
  );
}
