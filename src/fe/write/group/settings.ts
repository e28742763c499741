/** What Doris's variable and table properties ask of group commit. */
import type { Table } from '../../catalog/table.ts';
import type { Variables } from '../../state/session/variables.ts';
import type { LaneLimits } from './lane.ts';

/** A group's text travels in its fragment. */
const MAX_GROUP_BYTES = 1024 * 1024;
/** Enough for some hundreds of clients to hear their replies and write again. */
const MAX_PATIENCE_MS = 25;

/** Tables of the first release may hold any text for these properties. */
function atMost(most: number, property: string | undefined): number {
  return /^\d+$/.test(property ?? '') ? Math.min(most, Number(property)) : most;
}

export function laneLimitsOf({ properties }: Table): LaneLimits {
  return {
    bytes: atMost(MAX_GROUP_BYTES, properties.group_commit_data_bytes),
    patienceMs: atMost(MAX_PATIENCE_MS, properties.group_commit_interval_ms),
  };
}

/** The session or the load has the first word, and then the table. */
export function wantsGroupCommit({ properties }: Table, variables: Variables): boolean {
  const mode = variables.get('group_commit');
  return (mode === 'auto' ? properties.group_commit_mode?.toLowerCase() : mode) !== 'off_mode';
}
