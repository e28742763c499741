import type { JSX } from 'preact';
import { useConsole } from '../context.ts';
import { plural, showCores } from '../format.ts';
import type { Row } from '../live.ts';
import { type Series, Swatch } from '../parts/chart.tsx';
import { Empty } from '../parts/notes.tsx';
import { Section } from '../parts/section.tsx';
import { groupRows } from '../rows.ts';
import { colorIn } from './workload-charts.tsx';

const NO_BACKEND = 'No BE of this compute group is alive.';

const isBorrowing = ({ OWNER, WORKLOAD_GROUP }: Row): boolean => OWNER !== '' && OWNER !== WORKLOAD_GROUP;

/** A pool's cores are interchangeable, so its use fills them from the left. */
function Pool({ rows, series }: { rows: [Row, ...Row[]]; series: Series[] }): JSX.Element {
  const [{ OWNER: owner, CORES, CPUS }] = rows;
  const cores = Number(CORES);
  const users = rows
    .filter((row) => row.WORKLOAD_GROUP)
    .sort((a, b) => Number(isBorrowing(a)) - Number(isBorrowing(b)));
  const fill = (row: Row): JSX.Element => (
    <span
      key={row.WORKLOAD_GROUP}
      class={isBorrowing(row) ? 'borrowed' : undefined}
      style={{
        width: `${(100 * Number(row.USED_CORES)) / cores}%`,
        backgroundColor: colorIn(series, row.WORKLOAD_GROUP),
      }}
    />
  );
  return (
    <div class="pool" style={{ flexGrow: cores, borderTopColor: owner ? colorIn(series, owner) : undefined }}>
      <h4>
        {owner ? `Held by ${owner}` : 'Shared'}
        <span class="muted">{CPUS ? `CPU ${CPUS}` : `${plural(cores, 'core')}, on any CPU`}</span>
      </h4>
      <div class="cores" style={{ '--cores': cores }}>
        {users.map(fill)}
      </div>
      <ul>
        {users.length === 0 && <li class="muted">idle</li>}
        {users.map((row) => (
          <li key={row.WORKLOAD_GROUP}>
            <Swatch color={colorIn(series, row.WORKLOAD_GROUP)} /> {row.WORKLOAD_GROUP}{' '}
            {isBorrowing(row) ? 'borrows' : 'uses'} {showCores(row.USED_CORES)}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function CoreMap({ computeGroup, series }: { computeGroup: string; series: Series[] }): JSX.Element {
  const { identity } = useConsole();
  const draw = (all: Row[]): JSX.Element => {
    const backends = groupRows(
      all.filter((row) => row.COMPUTE_GROUP === computeGroup),
      'BACKEND',
    );
    if (backends.length === 0) return <Empty>{NO_BACKEND}</Empty>;
    return (
      <div class="core-map">
        {backends.map(([address, rows]) => (
          <div key={address}>
            <h3>
              BE {rows[0].BE_ID} <span class="muted">{address}</span>
            </h3>
            <div class="pools">
              {groupRows(rows, 'OWNER').map(([owner, pool]) => (
                <Pool key={owner} rows={pool} series={series} />
              ))}
            </div>
          </div>
        ))}
      </div>
    );
  };
  return (
    <Section title="Cores" view="cores" empty={identity?.isAdmin ? NO_BACKEND : 'The map of cores needs ADMIN_PRIV.'}>
      {draw}
    </Section>
  );
}
