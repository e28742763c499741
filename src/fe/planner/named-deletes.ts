/** Fragments name deleted rows by id, and a BE asks for those that it lacks. They are known while a plan holds them. */
import type { LiveBackend } from '../../common/cluster-view.ts';
import { BulkheadError } from '../../common/errors.ts';
import type { OfferedDeletes } from '../../generated/fragment.ts';
import type { RowSet } from '../sql/row-set.ts';
import type { TableSource } from '../sql/table-source.ts';
import { memoize } from './memoize.ts';
import { splitsOf } from './splits.ts';

type Named = Pick<RowSet, 'id' | 'bytes'>;

const byId = new Map<string, WeakRef<Named>>();
const forgotten = new FinalizationRegistry<string>((id) => byId.get(id)?.deref() ?? byId.delete(id));

/** Equal sets share one, which lives as long as any of them. */
export const named = memoize(({ id, bytes }: RowSet): Named => {
  const known = byId.get(id)?.deref();
  if (known) return known;
  const made = { id, bytes };
  byId.set(id, new WeakRef(made));
  forgotten.register(made, id);
  return made;
});

/** A scan of more asks for many at once, which costs it little. Their recent rows would make its fragment long. */
export const MAX_BRIEF_SPLITS = 256;
const MAX_OFFERED = 4;

const offeredTo = memoize((_: LiveBackend) => new WeakSet<RowSet>());

/** A few that the BE has not been offered before. Asking for them would cost a lookup many times its own work. */
export function newDeletes(sources: readonly TableSource[], backend: LiveBackend): OfferedDeletes[] {
  const offers: OfferedDeletes[] = [];
  const offered = offeredTo(backend);
  for (const source of sources) {
    const set = splitsOf(source);
    if (set.count > MAX_BRIEF_SPLITS) continue;
    for (const { deleted } of set.splits) {
      const base = deleted?.parts.base;
      if (!base?.count || offers.length === MAX_OFFERED || offered.has(base)) continue;
      offered.add(base);
      offers.push({ id: base.id, rows: base.bytes });
    }
  }
  return offers;
}

export function deletesNamed(id: string): Buffer {
  const bytes = byId.get(id)?.deref()?.bytes;
  if (bytes) return bytes;
  throw new BulkheadError('CANCELLED', 'The query that named these deleted rows has ended');
}
