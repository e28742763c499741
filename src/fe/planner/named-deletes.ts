/** Fragments name deleted rows by id, and a BE asks for those that it lacks. They are known while a plan holds them. */
import { BulkheadError } from '../../common/errors.ts';
import type { RowSet } from '../sql/row-set.ts';
import { memoize } from './memoize.ts';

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

export function deletesNamed(id: string): Buffer {
  const bytes = byId.get(id)?.deref()?.bytes;
  if (bytes) return bytes;
  throw new BulkheadError('CANCELLED', 'The query that named these deleted rows has ended');
}
