import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { quoteText } from '../../fe/sql/names.ts';
import { useAnswer } from '../answer.ts';
import { showBytes, showCount, showDuration } from '../format.ts';
import { POLL_MS, type Row } from '../live.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Empty, Problem } from '../parts/notes.tsx';
import { operatorsOfRows } from '../parts/profile.ts';
import { ProfileTree } from '../parts/profile-tree.tsx';

/** It follows a query for as long as that runs. */
function Profile({ queryId }: { queryId: string }): JSX.Element {
  const [round, setRound] = useState(0);
  const answer = useAnswer(`SHOW QUERY PROFILE ${quoteText(queryId)}`, round);
  const [rows, setRows] = useState<Row[]>();
  const isRunning = answer?.rows[0]?.State === 'RUNNING';
  useEffect(() => {
    if (answer && !answer.failure) setRows(answer.rows);
    const timer = isRunning ? setTimeout(() => setRound((count) => count + 1), POLL_MS) : undefined;
    return () => clearTimeout(timer);
  }, [answer, isRunning]);

  if (!rows) return answer?.failure ? <Problem message={answer.failure.message} /> : <Empty>Loading…</Empty>;
  return (
    <>
      {isRunning && <p class="muted">It is running, and these figures follow it.</p>}
      {!isRunning && round > 0 && !answer?.failure && <p class="muted">It has ended.</p>}
      {answer?.failure && <Problem message={`These are the last figures that were read. ${answer.failure.message}`} />}
      <ProfileTree operators={operatorsOfRows(rows)} />
    </>
  );
}

/** Of a row of the history. */
function Facts(row: Row): JSX.Element {
  const facts = [
    ['Began', row.TIME],
    ['Time', showDuration(row.DURATION_MS)],
    ['Queued', showDuration(row.QUEUE_MS)],
    ['CPU', showDuration(row.CPU_MS)],
    ['Peak memory', showBytes(row.PEAK_MEMORY_BYTES)],
    ['Spilled', showBytes(row.SPILL_BYTES)],
    ['Rows read', showCount(row.SCAN_ROWS)],
    ['Bytes read', showBytes(row.SCAN_BYTES)],
    ['Rows returned', showCount(row.RETURN_ROWS)],
    ['Client', row.CLIENT],
    ['Tenant', row.TENANT],
    ['Database', row.DATABASE],
    ['Compute group', row.COMPUTE_GROUP],
    ['Workload group', row.WORKLOAD_GROUP],
  ];
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** For a row of the history, or of the running queries. */
export function QueryDialog({ row }: { row: Row }): JSX.Element {
  const { QUERY_ID = '', USER, SQL, OUTCOME, ERROR, HAS_PROFILE } = row;
  const hasEnded = OUTCOME !== undefined;
  return (
    <Dialog title={`Query ${QUERY_ID} of ${USER}`} buttons={null}>
      <pre class="statement">{SQL}</pre>
      {hasEnded && OUTCOME !== 'OK' && <Problem message={ERROR ? `${OUTCOME}: ${ERROR}` : OUTCOME} />}
      {hasEnded && <Facts {...row} />}
      {(!hasEnded || HAS_PROFILE === '1') && <Profile queryId={QUERY_ID} />}
    </Dialog>
  );
}
